#pragma once

#include <cstdint>
#include <string_view>

namespace typesight {

// About how much memory a PprofFile of these bytes would take, found without taking any. An empty
// record of two bytes becomes a hundred. It counts up to where the bytes are damaged.
uint64_t ParsedSizeOfPprof(std::string_view bytes);

}  // namespace typesight
