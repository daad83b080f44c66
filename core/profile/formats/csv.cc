#include "core/profile/formats/csv.h"

#include <utility>

#include "core/base/typed_text.h"

namespace typesight {

absl::Status CsvRow::AddLine(std::string_view line) {
  constexpr size_t kUsualCells = 4;
  cells_.reserve(kUsualCells);
  size_ += line.size() + 1;
  for (bool is_continued = is_quoted_;; is_continued = false) {
    if (is_continued) {
      cell_ += '\n';
    } else {
      std::string_view rest = line;
      const std::string_view start = Trim(ReadToSeparator(rest));
      is_quoted_ = start.starts_with('"');
      if (is_quoted_) line.remove_prefix(start.data() + 1 - line.data());
    }
    ReadQuoted(line);
    if (is_quoted_) return absl::OkStatus();

    const std::string_view unquoted = ReadToSeparator(line);
    if (is_continued && !Trim(unquoted).empty()) {
      return absl::InvalidArgumentError("a quote on an earlier line is not closed");
    }
    cell_ += unquoted;
    EndCell();
    if (line.empty()) return absl::OkStatus();
    line.remove_prefix(1);
  }
}

void CsvRow::ReadQuoted(std::string_view& line) {
  while (is_quoted_ && !line.empty()) {
    const bool is_escape = line.starts_with(R"("")");
    is_quoted_ = is_escape || line.front() != '"';
    if (is_quoted_) cell_ += line.front();
    line.remove_prefix(is_escape ? 2 : 1);
  }
}

std::string_view CsvRow::ReadToSeparator(std::string_view& line) const {
  const std::string_view text = line.substr(0, line.find(separator_));
  line.remove_prefix(text.size());
  return text;
}

void CsvRow::EndCell() {
  if (separator_ != ' ' || !cell_.empty()) cells_.emplace_back(Trim(cell_));
  cell_.clear();
}

std::vector<std::string> CsvRow::TakeCells() {
  if (std::exchange(is_quoted_, false)) EndCell();
  size_ = 0;
  return std::exchange(cells_, {});
}

}  // namespace typesight
