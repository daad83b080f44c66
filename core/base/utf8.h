#pragma once

#include <string>
#include <string_view>

namespace typesight {

// Text that a protobuf string may hold: `bytes` if they are UTF-8, or else their C escapes.
std::string Utf8Text(std::string_view bytes);

// Starts to fetch about as much as a C++ name takes.
inline void PrefetchText(const char* text) {
  for (const int offset : {0, 64, 128, 192}) __builtin_prefetch(text + offset);
}

}  // namespace typesight
