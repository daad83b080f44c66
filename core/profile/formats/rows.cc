#include "core/profile/formats/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/profile/formats/csv.h"

namespace typesight {
namespace {

constexpr int kMostTitleLines = 10;

enum Column : uint8_t {
  kIdColumn,
  kAddressColumn,
  kWeightColumn,
  kExactColumn,
  kPidColumn,
  kCommColumn,
  kColumnCount
};

// Only these can do without a header.
constexpr size_t kUnnamedColumns = kWeightColumn + 1;

// A row's text by column. Without a weight it counts as 1.
using RowCells = std::array<std::optional<std::string>, kColumnCount>;

// Takes "Build ID", "build_id" and "buildId" alike.
std::string PlainName(std::string_view heading) {
  std::string name;
  for (const char c : heading) {
    if (absl::ascii_isalnum(c)) name += absl::ascii_tolower(c);
  }
  return name;
}

std::optional<Column> ColumnNamed(std::string_view heading) {
  const std::string name = PlainName(heading);
  if (name == "buildid") return kIdColumn;
  if (name == "address" || name == "addr" || name == "ip" || name == "pc") return kAddressColumn;
  if (name == "weight" || name == "count" || name == "samples") return kWeightColumn;
  if (name == "exact") return kExactColumn;
  if (name == "pid") return kPidColumn;
  if (name == "comm") return kCommColumn;
  return std::nullopt;
}

template <typename Number>
bool ParseAllOf(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

absl::StatusOr<uint64_t> ParseWeight(std::string_view text) {
  if (uint64_t weight = 0; ParseAllOf(text, weight)) return weight;
  // Data frames write whole numbers as 12.0 or 1e+05. But 12.000 may be twelve thousand.
  double real = 0;
  if (!text.ends_with(".000") && ParseAllOf(text, real) && real >= 0 && real < 0x1p64 &&
      real == std::floor(real)) {
    return static_cast<uint64_t>(real);
  }
  return absl::InvalidArgumentError(
      fmt::format("the weight '{:.60}' is not a whole number: write it with digits alone", text));
}

// A row is exact unless it says otherwise.
absl::StatusOr<bool> ParseExact(const std::string& text) {
  if (text == "0.0" || text == "1.0") return text == "1.0";  // As data frames write them.
  if (bool is_exact = true; text.empty() || absl::SimpleAtob(text, &is_exact)) return is_exact;
  return absl::InvalidArgumentError(
      fmt::format("'{:.60}' in the column 'exact' is not true or false, yes or no, 1 or 0", text));
}

absl::StatusOr<int64_t> ParsePid(const std::string& text) {
  if (text.empty()) return ProcessFilter::kUnknown;
  // Data frames write 12.0 in a column that has gaps.
  if (double pid = 0;
      ParseAllOf(text, pid) && pid >= -1 && pid < 0x1p32 && pid == std::floor(pid)) {
    return static_cast<int64_t>(pid);
  }
  return absl::InvalidArgumentError(fmt::format("the pid '{:.60}' is not a whole number", text));
}

// For a row without a weight: to count it as 1 would lose one that goes by another name.
absl::Status CheckIsNoWeight(std::string_view heading, std::string_view cell) {
  constexpr auto kLabels =
      std::to_array<std::string_view>({"cpu", "line", "tid", "time", "timestamp"});
  double number = 0;
  if (!ParseAllOf(cell, number) || !std::isfinite(number) || ColumnNamed(heading) ||
      std::ranges::count(kLabels, PlainName(heading)) != 0) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(fmt::format(
      "no column is named 'weight', but '{:.60}' has a number: rename it, or add a weight",
      heading));
}

absl::StatusOr<RowCells> ParseJsonRow(std::string_view line) {
  // Only the top level matters, so nothing below it is kept.
  const auto is_shallow = [](int depth, auto /*event*/, const auto& /*value*/) {
    return depth <= 1;
  };
  const auto object = nlohmann::json::parse(line, is_shallow, /*allow_exceptions=*/false);
  if (!object.is_object()) return absl::InvalidArgumentError("it is not one JSON object");
  RowCells cells;
  for (const auto& [key, value] : object.items()) {
    const std::optional<Column> column = ColumnNamed(key);
    if (!column || (cells[*column] && key != "weight")) continue;
    if (value.is_null() && *column > kWeightColumn) continue;
    if (value.is_string()) {
      cells[*column] = Trim(value.get_ref<const std::string&>());
    } else if (*column == kAddressColumn && value.is_number_unsigned()) {
      cells[*column] = fmt::format("{:#x}", value.get<uint64_t>());
    } else {
      cells[*column] = value.dump();
    }
  }
  if (cells[kWeightColumn]) return cells;
  for (const auto& [key, value] : object.items()) {
    RETURN_IF_ERROR(
        CheckIsNoWeight(key, value.is_string() ? value.get<std::string>() : value.dump()));
  }
  return cells;
}

// Also a mangled one, so that a bad first row is an error and not a title.
bool IsMeantAsNumber(std::string_view field) {
  return !field.empty() &&
         (absl::ascii_isdigit(field[0]) || std::ranges::all_of(field, absl::ascii_isxdigit) ||
          ParseBuildId(field));
}

bool IsPrefixedHex(std::string_view field) { return HasHexPrefix(field) && ParseHex(field); }

class RowReader {
 public:
  explicit RowReader(const ProcessFilter& filter) : filter_(filter) {}

  absl::Status AddLine(std::string_view line) {
    if (row_ && row_->is_open()) return AddCsvLine(line);
    const std::string_view text = Trim(line);
    const bool has_only_empty_cells =
        text.find_first_not_of(",;|\" \t") == std::string_view::npos &&
        std::ranges::count(text, '"') % 2 == 0;
    if (has_only_empty_cells || text.starts_with('#')) return absl::OkStatus();
    if (text.starts_with('{')) {
      ASSIGN_OR_RETURN(RowCells cells, ParseJsonRow(text));
      return AddRow(std::move(cells));
    }
    if (!row_ && !FindTable(line)) {
      if (profile_.samples == 0 && ++title_lines_ <= kMostTitleLines) return absl::OkStatus();
      return absl::InvalidArgumentError("it is not a row of build-id, address and weight");
    }
    return AddCsvLine(line);
  }

  absl::StatusOr<Profile> Finish() && {
    if (row_ && row_->is_open()) {
      return absl::InvalidArgumentError(
          fmt::format("a quote is not closed in the row '{}'", open_row_));
    }
    if (profile_.samples == 0) {
      return absl::InvalidArgumentError("it has no row of build-id, address and weight");
    }
    if (!filter_.keeps_all() && !names_processes_) {
      return absl::InvalidArgumentError(
          "its rows have no column 'pid' or 'comm', so --process cannot pick any");
    }
    return std::move(profile_);
  }

 private:
  absl::Status AddCsvLine(std::string_view line) {
    constexpr size_t kQuotedInMessage = 100;
    const bool starts_row = !row_->is_open();
    RETURN_IF_ERROR(row_->AddLine(line));
    if (!row_->is_open()) return AddFields(row_->TakeCells());
    if (starts_row) open_row_ = line.substr(0, kQuotedInMessage);
    if (row_->size() <= kLongestLine) return absl::OkStatus();
    return absl::InvalidArgumentError("a quote is not closed within 1 MiB");
  }

  // Whether this line is a header or a first row. If so, it shows the separator.
  bool FindTable(std::string_view line) {
    for (const char separator : {',', ';', '\t', '|', ' '}) {
      CsvRow row(separator);
      row.AddLine(line).IgnoreError();  // Only a later line can fail.
      const std::vector<std::string> fields = row.TakeCells();
      if (IsHeader(fields) || (fields.size() >= 2 && std::ranges::any_of(fields, IsPrefixedHex)) ||
          (fields.size() >= 2 && IsMeantAsNumber(fields[0]) && IsMeantAsNumber(fields[1]))) {
        row_ = row;
        return true;
      }
    }
    return false;
  }

  static bool IsHeader(const std::vector<std::string>& fields) {
    const auto has = [&](Column column) {
      return std::ranges::any_of(
          fields, [&](const std::string& field) { return ColumnNamed(field) == column; });
    };
    return has(kIdColumn) && has(kAddressColumn);
  }

  absl::Status SetColumns(const std::vector<std::string>& headings) {
    positions_.fill(SIZE_MAX);
    const bool has_weight = std::ranges::count(headings, "weight", PlainName) != 0;
    for (size_t position = 0; position < headings.size(); ++position) {
      const std::optional<Column> column = ColumnNamed(headings[position]);
      if (!column) continue;
      if (*column == kWeightColumn && has_weight && PlainName(headings[position]) != "weight") {
        continue;
      }
      if (positions_[*column] != SIZE_MAX) {
        return absl::InvalidArgumentError(
            fmt::format("the columns '{:.60}' and '{:.60}' mean the same: keep one",
                        headings[positions_[*column]], headings[position]));
      }
      positions_[*column] = position;
    }
    width_ = headings.size();
    headings_ = headings;
    return absl::OkStatus();
  }

  absl::Status AddFields(std::vector<std::string> fields) {
    while (!fields.empty() && fields.back().empty()) fields.pop_back();
    const bool has_address =
        positions_[kAddressColumn] < fields.size() && ParseHex(fields[positions_[kAddressColumn]]);
    if (!has_address && IsHeader(fields)) return SetColumns(fields);
    if (width_ == 0) width_ = std::min<size_t>(fields.size(), kUnnamedColumns);
    if (fields.size() > width_) {
      return absl::InvalidArgumentError(
          fmt::format("it has {} fields, not {}: write numbers with digits alone, and name any "
                      "other columns in a header",
                      fields.size(), width_));
    }
    fields.resize(width_);
    if (positions_[kWeightColumn] == SIZE_MAX) {
      for (size_t n = 0; n < width_; ++n) RETURN_IF_ERROR(CheckIsNoWeight(headings_[n], fields[n]));
    }
    RowCells cells;
    for (size_t column = 0; column < kColumnCount; ++column) {
      if (positions_[column] < width_) cells[column] = std::move(fields[positions_[column]]);
    }
    return AddRow(std::move(cells));
  }

  absl::StatusOr<uint32_t> ModuleOf(const std::string& id_text) {
    if (const auto known = module_by_text_.find(id_text); known != module_by_text_.end()) {
      return known->second;
    }
    const std::optional<BuildId> id = ParseBuildId(id_text);
    if (!id) {
      return absl::InvalidArgumentError(
          fmt::format("the build-id '{:.60}' is not pairs of hex digits", id_text));
    }
    const auto [module, is_new] = module_by_id_.try_emplace(*id, profile_.modules.size());
    if (is_new) {
      profile_.modules.push_back({.id = *id, .base = Module::Base::kVirtual});
      module_by_text_[id_text] = module->second;
    }
    return module->second;
  }

  absl::Status AddRow(RowCells cells) {
    ASSIGN_OR_RETURN(const uint32_t module, ModuleOf(std::move(cells[kIdColumn]).value_or("")));
    const std::string address_text = std::move(cells[kAddressColumn]).value_or("");
    const std::optional<uint64_t> address = ParseHex(address_text);
    if (!address) {
      return absl::InvalidArgumentError(
          fmt::format("the address '{:.60}' is not hex", address_text));
    }
    ASSIGN_OR_RETURN(const uint64_t weight, ParseWeight(cells[kWeightColumn].value_or("1")));
    ASSIGN_OR_RETURN(const bool is_exact, ParseExact(std::move(cells[kExactColumn]).value_or("")));
    if (weight > UINT64_MAX - total_weight_) {
      return absl::InvalidArgumentError("the weights add up to 2^64 or more: scale them down");
    }
    total_weight_ += weight;
    ++profile_.samples;

    Site site{.address = *address, .module = module, .is_exact = is_exact};
    if (!filter_.keeps_all() || filter_.tells_apart()) {
      names_processes_ |= cells[kPidColumn] || cells[kCommColumn];
      ASSIGN_OR_RETURN(const int64_t pid, ParsePid(cells[kPidColumn].value_or("")));
      const std::string name = cells[kCommColumn].value_or("");
      if (!filter_.Keeps(pid, name)) return absl::OkStatus();
      site.process = filter_.LabelOf(pid, name, profile_);
    }
    profile_.sites[site] += Cost::OfSample(weight, 0);
    return absl::OkStatus();
  }

  const ProcessFilter& filter_;
  Profile profile_{.events = {{"weight"}}};
  absl::flat_hash_map<BuildId, uint32_t> module_by_id_;
  absl::flat_hash_map<std::string, uint32_t> module_by_text_;  // As each id was first written.
  std::optional<CsvRow> row_;                                  // Once the separator is known.
  int title_lines_ = 0;
  std::array<size_t, kColumnCount> positions_ = {0, 1, 2, SIZE_MAX, SIZE_MAX, SIZE_MAX};
  size_t width_ = 0;
  std::vector<std::string> headings_;
  std::string open_row_;  // How the row starts, while a quoted cell is open.
  uint64_t total_weight_ = 0;
  bool names_processes_ = false;
};

}  // namespace

absl::StatusOr<Profile> ReadRows(Input& input, const ProcessFilter& filter) {
  RowReader reader(filter);
  RETURN_IF_ERROR(ForEachLine(input, [&](std::string_view line) { return reader.AddLine(line); }));
  return std::move(reader).Finish();
}

}  // namespace typesight
