#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/profile/advice/use.h"

namespace typesight {

// One thread wrote a member, and another thread on another CPU used other bytes of its cache line.
struct FalseSharing {
  const v1::Answer* written = nullptr;
  const v1::Answer* other = nullptr;
  bool is_one_object = false;  // Otherwise the two are in objects that lie side by side.
  uint64_t lines = 0;          // In how many cache lines that was seen.
  TouchCount count;            // Of both members in those lines.
};

// The most contended is first, and then the most sampled.
std::vector<FalseSharing> FindFalseSharing(std::span<const DataUse> uses, uint32_t line_size);

}  // namespace typesight
