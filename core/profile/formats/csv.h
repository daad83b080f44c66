// Cuts CSV into cells, as spreadsheets, data frames and people write it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace typesight {

// One row, which may go on over several lines. A quote that starts a cell quotes it, and two stand
// for one inside it. Spaces around a cell are dropped, and as the separator they count as one.
class CsvRow {
 public:
  explicit CsvRow(char separator) : separator_(separator) {}

  // Takes a line without its end. Fails if a quote from an earlier line ends in the middle of a
  // cell, since two stray quotes would otherwise swallow the rows between them.
  absl::Status AddLine(std::string_view line);

  // Whether a quoted cell goes on in the next line.
  bool is_open() const { return is_quoted_; }
  // The bytes of its lines so far.
  size_t size() const { return size_; }

  // Leaves it ready for the next row.
  std::vector<std::string> TakeCells();

 private:
  // Each of these removes from `line` what it has read.
  void ReadQuoted(std::string_view& line);
  std::string_view ReadToSeparator(std::string_view& line) const;
  void EndCell();

  char separator_;
  bool is_quoted_ = false;
  size_t size_ = 0;
  std::string cell_;
  std::vector<std::string> cells_;
};

}  // namespace typesight
