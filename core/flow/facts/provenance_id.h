// A pointer's provenance is the way in which it came about, such as "loaded from file.private_data"
// or "returned by lookup()". It has the same id in every function, which lets one function learn
// from what another showed.
#pragma once

#include <cstdint>

#include "core/base/hash.h"

namespace typesight {

enum class ProvenanceId : uint64_t {};

enum class ProvenanceKind : uint8_t {
  kMember,  // Loaded from a member, whatever holds it.
  kPlace,   // Loaded from a certain offset of a certain type, or from a global.
  kResult,  // Of a certain function.
  kParameter,
  kSum,  // Of two other provenances, as in `skb->head + skb->end`.
  kMasked,
  kCast,             // Known to point to a certain type.
  kElement,          // No provenance, but the fact that a type is kept in arrays.
  kEmbedded,         // No provenance, but the fact that a type is a member of many structs.
  kReturnsArgument,  // No provenance, but the fact that a function returns its first argument.
};

template <typename... Details>
ProvenanceId ProvenanceOf(ProvenanceKind kind, Details... details) {
  return static_cast<ProvenanceId>(HashNumbers(kind, details...));
}

}  // namespace typesight
