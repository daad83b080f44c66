// Hashes that are the same in every run, unlike Abseil's, and so may be stored. They also
// stand in for what they hash: among a million things, two collide once in 30 million binaries.
#pragma once

#include <xxhash.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace typesight {

inline uint64_t HashText(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

// Hashes a sequence of integers and enumerators.
template <typename... Numbers>
uint64_t HashNumbers(Numbers... numbers) {
  const std::array<uint64_t, sizeof...(numbers)> words = {static_cast<uint64_t>(numbers)...};
  return XXH3_64bits(words.data(), sizeof(words));
}

}  // namespace typesight
