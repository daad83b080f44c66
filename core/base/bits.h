// Masks, and the arithmetic of addresses.
#pragma once

#include <cstdint>

namespace typesight {

template <typename Word = uint64_t>
constexpr Word LowBits(unsigned count) {
  return count >= 8 * sizeof(Word) ? ~Word{0} : (Word{1} << count) - 1;
}

template <typename Word = uint64_t>
constexpr Word LowBytes(unsigned count) {
  return LowBits<Word>(8 * count);
}

// Reads the low `count` bits, from 1 to 64, as a two's complement number.
constexpr int64_t SignExtend(uint64_t number, unsigned count) {
  return static_cast<int64_t>(number << (64 - count)) >> (64 - count);
}

// Addresses and constants wrap around, as they do in the CPU.
constexpr int64_t WrappingAdd(uint64_t a, uint64_t b) { return static_cast<int64_t>(a + b); }
constexpr int64_t WrappingSubtract(uint64_t a, uint64_t b) { return static_cast<int64_t>(a - b); }
constexpr int64_t WrappingMultiply(uint64_t a, uint64_t b) { return static_cast<int64_t>(a * b); }

// Counts stop at the largest number instead of wrapping around.
constexpr uint64_t SaturatingAdd(uint64_t a, uint64_t b) { return b > ~a ? UINT64_MAX : a + b; }
constexpr uint64_t SaturatingMultiply(uint64_t a, uint64_t b) {
  return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

constexpr uint64_t AlignUp(uint64_t number, uint64_t alignment) {
  return alignment <= 1 ? number : (number + alignment - 1) / alignment * alignment;
}

}  // namespace typesight
