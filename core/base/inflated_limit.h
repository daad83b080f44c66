#pragma once

#include <cstdint>

namespace typesight {

// The most that compressed input is let grow to. Real debug information and profiles shrink to
// between a half and a twentieth.
constexpr uint64_t InflatedLimit(uint64_t compressed_size) {
  return (64 << 20) + 100 * compressed_size;
}

}  // namespace typesight
