// Lists of addresses as people type and paste them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace typesight {

// One line of a list. Its views are into that line.
struct AddressEntry {
  std::string_view text;    // The line, without spaces and comment.
  std::string_view symbol;  // If not empty, the address is this symbol's plus `offset`.
  uint64_t offset = 0;
  // The address, unless there is a `symbol` and the binary has it. A word like "add" has both.
  std::optional<uint64_t> number;
  const char* problem = nullptr;  // Why it has neither.
  uint64_t line = 0;              // From 1, or 0 for an argument.
};

// Empty for a blank line or a comment. docs/cli.md lists the forms.
std::optional<AddressEntry> ParseAddress(std::string_view line);

// Parses whole lines. `line` counts the lines so far.
std::vector<AddressEntry> ParseAddressLines(std::string_view text, uint64_t& line);

}  // namespace typesight
