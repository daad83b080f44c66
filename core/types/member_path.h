// From an offset in a type to the member that lies there.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/types/strides.h"
#include "core/types/type_graph.h"

namespace typesight {

// An access as seen from the start of an object.
struct Probe {
  TypeId root = TypeId::kVoid;  // Canonical.
  uint32_t width = 0;
  int64_t offset = 0;
  Strides strides;
  bool is_vptr = false;      // It is known to be of a vtable pointer.
  bool is_complete = false;  // The root is known to be no base of a larger object.

  bool operator==(const Probe&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const Probe& probe) {
    return State::combine(std::move(state), uint64_t{Raw(probe.root)} << 32 | probe.width,
                          probe.offset, uint64_t{probe.strides.major} << 32 | probe.strides.minor);
  }
};

// One object on the way from the root down to a scalar.
struct PathStep {
  static constexpr int64_t kAnyIndex = -1;
  static constexpr int64_t kPayload = -2;  // No element, but an object that is kept in the array.

  int64_t offset = 0;              // Of the access, in this object.
  int64_t index = 0;               // If it is an element.
  const Member* member = nullptr;  // Null for the root and for an element.
  TypeId type = TypeId::kVoid;     // Canonical.
  TypeId spelled = TypeId::kVoid;  // With its typedefs.
};

struct MemberPath {
  absl::InlinedVector<PathStep, 3> steps;  // The first is the root.
  uint64_t offset = 0;                     // From the start of the root, with unknown indexes as 0.
  bool indexes_root = false;               // A stride walks an array of the root type.
  // A stride only divides the size of the element that it is taken to walk.
  bool has_partial_stride = false;
  bool ends_in_vptr = false;  // Within a class that is only declared.
  bool is_capped = false;     // The search reached a limit, so other arms may be missing.

  const PathStep& leaf() const { return steps.back(); }

  // The bits of a bit-field, counted from the first byte accessed; 0 for other members.
  uint64_t BitMask() const;

  // "slots[].key"
  std::string Text(const TypeGraph& types) const;
};

// Finds the members that an access starts on: one for each arm of a union and each bit-field within
// the width, in declaration order. Offsets inside an array fold onto its element, a trailing array
// extends past the type's size, and every stride must walk an array or the root itself. A path
// ends at a scalar, or at a record that is only declared. Thread-safe: the graph is immutable.
std::vector<MemberPath> MembersAt(const TypeGraph& types, const Probe& probe);

// Continues a path that ends in raw storage into the object that is kept there.
MemberPath WithPayload(const MemberPath& storage, const MemberPath& payload);

// What an access covers of one member.
struct CoveredMember {
  std::string path;
  TypeId type = TypeId::kVoid;  // As it is spelled.
  uint32_t distance = 0;        // From the start of the access.
  uint32_t width = 0;           // For an unknown index, in all the elements together.
};

// All members that `width` bytes cover, starting with `first`.
std::vector<CoveredMember> MembersCovered(const TypeGraph& types, const MemberPath& first,
                                          uint32_t width);

}  // namespace typesight
