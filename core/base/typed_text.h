// Lines, numbers and build-ids as people type, paste and save them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/build_id.h"

namespace typesight {

// Without the spaces around it, or a byte-order mark.
std::string_view Trim(std::string_view text);

// Removes the first line from `text` and returns it. It may end with LF, CRLF or CR.
std::string_view TakeLine(std::string_view& text);

// Removes the first word from `text`, with the spaces and tabs before it, and returns it.
std::string_view TakeWord(std::string_view& text);

// Digits alone.
std::optional<uint64_t> ParseDecimal(std::string_view word);

// In either case, with or without "0x".
std::optional<uint64_t> ParseHex(std::string_view word);

bool HasHexPrefix(std::string_view word);

// Hex in either case, with or without "0x", spaces around it or a UUID's dashes.
std::optional<BuildId> ParseBuildId(std::string_view text);

}  // namespace typesight
