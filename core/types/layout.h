// How types lie in memory.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/types/type_graph.h"

namespace typesight {

struct LayoutField {
  enum class Role : uint8_t {
    kMember,
    kBase,
    kHole,          // Unused room between two fields.
    kPadding,       // Unused room at the end.
    kVirtualBases,  // Their room at the end. Their places depend on the whole object.
  };

  Role role = Role::kMember;
  const Member* member = nullptr;  // For a member or a base.
  uint64_t offset = 0;             // From the start of the outermost type.
  uint64_t size = 0;               // 0 where `bit_size` counts instead.
  uint32_t alignment = 0;          // Of a member or a base, in its record.
  uint8_t first_bit = 0;
  uint8_t bit_size = 0;
  uint16_t depth = 0;  // A base, or an unnamed or open-ended record, precedes its deeper fields.
};

struct Layout {
  uint64_t size = 0;
  uint32_t alignment = 1;
  bool is_union = false;
  std::vector<LayoutField> fields;  // By offset. Empty unless the type is a record.
};

// Looks through typedefs and qualifiers.
Layout LayoutOf(const TypeGraph& types, TypeId id);

// Hashes the names, places and sizes of a type's members, however deeply nested. The hash does not
// depend on the compiler, on typedefs or on what pointers point to, so it identifies a layout
// across builds. Remembers the types that it has seen, and so is not thread-safe.
class LayoutHasher {
 public:
  explicit LayoutHasher(const TypeGraph& types) : types_(types) {}

  uint64_t operator()(TypeId id) { return Hash(id, 0); }

 private:
  uint64_t Hash(TypeId id, int depth);

  const TypeGraph& types_;
  absl::flat_hash_map<TypeId, uint64_t> hashes_;
};

}  // namespace typesight
