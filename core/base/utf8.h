// Text from binaries, whose bytes may be anything.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace typesight {

// Whether all of it is from " " to "~", as nearly all names are. It looks at many bytes at a time.
inline bool IsPrintableAscii(std::string_view text) {
  uint8_t highest = 0;
  for (const char byte : text) highest = std::max(highest, static_cast<uint8_t>(byte - ' '));
  return highest <= '~' - ' ';
}

// Text that a protobuf string may hold: `bytes` if they are UTF-8, or else their C escapes.
std::string Utf8Text(std::string_view bytes);

// Starts to fetch about as much as a C++ name takes.
inline void PrefetchText(const char* text) {
  for (const int offset : {0, 64, 128, 192}) __builtin_prefetch(text + offset);
}

}  // namespace typesight
