#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>

namespace typesight {

// The part of an address that is not constant: major × i + minor × j + rest × k, for unknown i, j
// and k. The terms tell `rows[i].cells[j]` from `rows[0].cells[j]`; further ones are folded into
// the last.
struct Strides {
  uint32_t major = 0;
  uint32_t minor = 0;  // Each is below the one before it, or 0.
  uint32_t rest : 30 = 0;
  uint32_t is_folded : 1 = 0;  // `rest` is the common divisor of several terms.
  uint32_t descends : 1 = 0;   // A term is subtracted, so the constant part is the highest address.

  static Strides Of(int64_t stride) { return Strides{}.With(stride); }

  bool empty() const { return major == 0; }
  std::array<uint32_t, 3> terms() const { return {major, minor, rest}; }
  uint32_t Gcd() const {
    return minor == 0 ? major : std::gcd(major, std::gcd(minor, uint32_t{rest}));
  }

  Strides With(int64_t signed_stride) const {
    if (signed_stride == 0) return *this;
    const uint64_t magnitude =
        signed_stride < 0 ? -static_cast<uint64_t>(signed_stride) : signed_stride;
    const uint32_t stride = magnitude < 1U << 30 ? magnitude : 1;
    const uint32_t down = descends | (signed_stride < 0 ? 1 : 0);
    if (stride == major || stride == minor) return {major, minor, rest, is_folded, down};
    const uint32_t displaced = std::min(stride, minor);
    const bool folds = rest != 0 && displaced != rest;
    return {std::max(stride, major), std::max(std::min(stride, major), minor),
            displaced == 0 ? rest : std::gcd(uint32_t{rest}, displaced),
            is_folded | (folds ? 1U : 0U), down};
  }

  Strides With(const Strides& other) const {
    if (other.empty()) return *this;
    Strides sum = With(other.major).With(other.minor).With(int64_t{other.rest});
    sum.descends |= other.descends;
    sum.is_folded |= sum.rest != 0 ? other.is_folded : 0;
    return sum;
  }

  Strides Times(int32_t factor) const {
    const int64_t signed_factor = descends != 0 ? -int64_t{factor} : factor;
    const Strides first = Of(major * signed_factor);
    if (minor == 0) return first;
    Strides product = first.With(minor * signed_factor).With(rest * signed_factor);
    product.is_folded = product.rest != 0 ? is_folded : 0;
    return product;
  }

  bool operator==(const Strides&) const = default;
};

// In `a[i - 2]` the compiler folds the -2 into the constant, which then lies before `a`. This is
// how many elements ahead an array is looked for.
inline constexpr int kMaxIndexBias = 4;

}  // namespace typesight
