#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <utility>

namespace typesight {

// The part of an address that is not constant: major × i + minor × j, for unknown i and j. Two
// terms tell `rows[i].cells[j]` from `rows[0].cells[j]`; further ones are folded into the smaller.
struct Strides {
  uint32_t major = 0;
  uint32_t minor = 0;  // Below `major`, or 0.

  static Strides Of(int64_t stride) { return Strides{}.With(stride); }

  bool empty() const { return major == 0; }
  uint32_t Gcd() const { return std::gcd(major, minor); }

  Strides With(int64_t signed_stride) const {
    const uint64_t magnitude =
        signed_stride < 0 ? -static_cast<uint64_t>(signed_stride) : signed_stride;
    const uint32_t stride = magnitude <= UINT32_MAX ? magnitude : 1;
    if (stride == 0 || stride == major || stride == minor) return *this;
    if (stride > major) return {stride, std::gcd(major, minor)};
    return {major, std::gcd(minor, stride)};
  }

  Strides With(Strides other) const { return With(other.major).With(other.minor); }
  Strides Times(int32_t factor) const {
    return Of(int64_t{major} * factor).With(int64_t{minor} * factor);
  }

  bool operator==(const Strides&) const = default;
};

}  // namespace typesight
