#include "client/render/table.h"

#include <algorithm>

namespace typesight {
namespace {

constexpr size_t kWidestColumn = 56;
constexpr size_t kColumnGap = 2;

}  // namespace

void TextTable::AddHeading(Cells row) {
  for (Cell& cell : row) cell.style = Style::kHeading;
  Add(std::move(row));
}

std::vector<size_t> TextTable::Widths() const {
  std::vector<size_t> widths(alignments_.size());
  for (const Cells& row : rows_) {
    for (size_t column = 0; column < row.size(); ++column) {
      const bool runs_on = column + 1 == row.size() && alignments_[column] == 'l';
      const size_t width = DisplayWidth(row[column].text);
      if (!runs_on && width <= kWidestColumn) widths[column] = std::max(widths[column], width);
    }
  }
  return widths;
}

std::vector<std::string> TextTable::Lines(const Painter& paint) const {
  const std::vector<size_t> widths = Widths();
  std::vector<std::string> lines;
  lines.reserve(rows_.size());
  std::string line;
  for (const Cells& row : rows_) {
    line.clear();
    for (size_t column = 0; column < row.size(); ++column) {
      const Cell& cell = row[column];
      if (widths[column] == 0 && cell.text.empty()) continue;
      const size_t room = widths[column] - std::min(widths[column], DisplayWidth(cell.text));
      const size_t before = alignments_[column] == 'r' ? room : 0;
      line.append(before, ' ').append(paint(cell.style, cell.text));
      line.append(room - before + kColumnGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1).push_back('\n');
    lines.push_back(line);
  }
  return lines;
}

std::string TextTable::Render(const Painter& paint, std::string_view indent) const {
  std::string text;
  for (const std::string& line : Lines(paint)) text.append(line == "\n" ? "" : indent).append(line);
  return text;
}

}  // namespace typesight
