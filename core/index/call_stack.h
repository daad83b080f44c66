// The owners of a sample. Where they depend on an argument, its call stack decides, also across
// binaries: a sample in `memcmp` belongs to what its caller passed.
#pragma once

#include <span>

#include "absl/container/inlined_vector.h"
#include "core/index/index.h"

namespace typesight {

// A sampled instruction, or a return address.
struct StackFrame {
  const Index* index = nullptr;
  Address address = 0;
  bool is_unwound = false;  // It is known to be the frame that called the one before it.
};

struct Owner {
  const Index* index = nullptr;  // The binary that names it.
  Origin origin;

  bool operator==(const Owner&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const Owner& owner) {
    const Origin& origin = owner.origin;
    return State::combine(std::move(state), owner.index, origin.type, origin.index, origin.steps);
  }
};

// Empty where they are not known.
using Owners = absl::InlinedVector<Owner, 1>;

// `stack` starts with the sample, whose `origins` those are. A caller counts only if its call leads
// to the frame before it, since a walk along frame pointers leaves out the caller of a leaf.
Owners FindOwners(OriginsId origins, std::span<const StackFrame> stack);

// Whether there is reason to think that a frame is missing between the two.
bool SkipsFrame(const StackFrame& caller, const StackFrame& callee);

}  // namespace typesight
