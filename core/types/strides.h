#pragma once

#include <cstdint>
#include <numeric>

namespace typesight {

// The part of an address that is not constant: major × i + minor × j, for unknown i and j. Two
// terms tell `rows[i].cells[j]` from `rows[0].cells[j]`; further ones are folded into the smaller.
struct Strides {
  uint32_t major = 0;
  uint32_t minor : 31 = 0;    // Below `major`, or 0.
  uint32_t descends : 1 = 0;  // A term is subtracted, so the constant part is the highest address.

  static Strides Of(int64_t stride) { return Strides{}.With(stride); }

  bool empty() const { return major == 0; }
  uint32_t Gcd() const { return std::gcd(major, uint32_t{minor}); }

  Strides With(int64_t signed_stride) const {
    const uint64_t magnitude =
        signed_stride < 0 ? -static_cast<uint64_t>(signed_stride) : signed_stride;
    const uint32_t stride = magnitude <= INT32_MAX ? magnitude : 1;
    Strides sum = *this;
    sum.descends |= signed_stride < 0;
    if (stride > major) {
      sum.minor = Gcd();
      sum.major = stride;
    } else if (stride != major) {
      sum.minor = std::gcd(uint32_t{minor}, stride);
    }
    return sum;
  }

  Strides With(Strides other) const {
    Strides sum = With(other.major).With(int64_t{other.minor});
    sum.descends |= other.descends;
    return sum;
  }

  Strides Times(int32_t factor) const {
    const int64_t signed_factor = descends != 0 ? -int64_t{factor} : factor;
    return Of(major * signed_factor).With(minor * signed_factor);
  }

  bool operator==(const Strides&) const = default;
};

// In `a[i - 2]` the compiler folds the -2 into the constant, which then lies before `a`. This is
// how many elements ahead an array is looked for.
inline constexpr int kMaxIndexBias = 4;

}  // namespace typesight
