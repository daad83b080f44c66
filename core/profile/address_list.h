// Addresses and build-ids as people type and paste them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/build_id.h"

namespace typesight {

// Without the spaces around it, or a byte-order mark.
std::string_view Trim(std::string_view text);

// Removes the first line from `text` and returns it. It may end with LF, CRLF or CR.
std::string_view TakeLine(std::string_view& text);

// In either case, with or without "0x".
std::optional<uint64_t> ParseHex(std::string_view word);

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

// Hex in either case, with or without "0x", spaces around it or a UUID's dashes.
std::optional<BuildId> ParseBuildId(std::string_view text);

}  // namespace typesight
