#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/render/text.h"

namespace typesight {

struct Cell {
  Cell(std::string text = {}, Style style = Style::kPlain)  // NOLINT(google-explicit-constructor)
      : text(std::move(text)), style(style) {}
  Cell(const char* text) : text(text) {}  // NOLINT(google-explicit-constructor)

  std::string text;
  Style style = Style::kPlain;
};

using Cells = std::vector<Cell>;

inline Cells operator+(Cells cells, const Cells& more) {
  cells.insert(cells.end(), more.begin(), more.end());
  return cells;
}

// Text in aligned columns. Cells are made printable. A very long one pushes the rest of its own row
// aside, and does not widen the column.
class TextTable {
 public:
  // One letter for each column: "l" aligns it to the left and "r" to the right.
  explicit TextTable(std::string_view alignments) : alignments_(alignments) {}

  // A row may be short. Its last cell then runs on under the columns that follow.
  void Add(Cells row) { rows_.push_back(std::move(row)); }
  void AddHeading(Cells row);

  // One for each row, with its newline.
  std::vector<std::string> Lines(const Painter& paint) const;
  std::string Render(const Painter& paint, std::string_view indent = "") const;

 private:
  std::vector<size_t> Widths() const;

  std::string alignments_;
  std::vector<Cells> rows_;
};

}  // namespace typesight
