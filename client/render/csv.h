#pragma once

#include <string>
#include <vector>

namespace typesight {

// One record of RFC 4180, with its newline. Control characters are escaped, and text that a
// spreadsheet would run as a formula gets an apostrophe before it.
std::string CsvLine(const std::vector<std::string>& fields);

}  // namespace typesight
