#pragma once

#include <cstdint>

#include "core/base/hash.h"

namespace typesight {

// Names a way in which a pointer comes about, such as "loaded from file.private_data", alike in
// every function.
enum class OriginId : uint64_t {};

enum class OriginKind : uint8_t {
  kMember,  // Loaded from a member, whatever holds it.
  kPlace,   // Loaded from a certain offset of a certain type, or from a global.
  kResult,  // Of a certain function.
  kParameter,
  kSum,  // Of two other origins, as in `skb->head + skb->end`.
  kMasked,
  kCast,             // Known to point to a certain type.
  kElement,          // No origin, but the fact that a type is kept in arrays.
  kReturnsArgument,  // No origin, but the fact that a function returns its first argument.
};

template <typename... Details>
OriginId OriginOf(OriginKind kind, Details... details) {
  return static_cast<OriginId>(HashNumbers(kind, details...));
}

}  // namespace typesight
