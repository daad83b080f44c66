// DWARF states only the alignment that the source asked for, and not whether a record is packed.
// So alignment is worked out from kinds and sizes, and from where the compiler put the members.
#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "core/types/type_graph.h"

namespace typesight {

// Remembers the types that it has seen, and so is not thread-safe.
class Alignments {
 public:
  explicit Alignments(const TypeGraph& types) : types_(types) {}

  // A packed record whose members all happen to be aligned cannot be told from a plain one.
  uint32_t Of(TypeId id) { return Of(id, 0); }
  // What a member needs in a record that is not packed.
  uint32_t Of(const Member& member) { return Of(member, 0); }

 private:
  uint32_t Of(TypeId id, int depth);
  uint32_t Of(const Member& member, int depth);
  uint32_t Compute(TypeId id, int depth);
  uint32_t OfRecord(const Type& record, int depth);

  const TypeGraph& types_;
  absl::flat_hash_map<TypeId, uint32_t> known_;
};

// The largest power of two up to `alignment` that divides `offset`.
inline uint32_t AlignmentAt(uint64_t offset, uint32_t alignment) {
  const uint64_t bits = offset | alignment;
  return static_cast<uint32_t>(bits & -bits);
}

}  // namespace typesight
