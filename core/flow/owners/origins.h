// Where a pointer came from, as far as it takes to say whose data it leads to. The owner of
// `d->buckets[i]->key` is the member `buckets`. In a function that is given `d->buckets`, the
// origin is an argument, and the owner depends on the caller.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "core/base/hash.h"
#include "core/types/type_graph.h"

namespace typesight {

struct Origin {
  enum class Kind : uint8_t {
    kNone,
    kMember,      // `type` is a named record, and `index` a position in TypeGraph::members.
    kGlobal,      // `type` is its type, and `index` a position in DebugInfo::globals.
    kArgument,    // Once solved, `index` is the OriginsId of what all callers pass as `argument`.
    kResult,      // `index` counts the calls of the function.
    kAllocation,  // New memory, which is nobody's yet.
    kUnknown,
  };

  // What was done to the pointer between its origin and its use.
  enum Step : uint8_t {
    kLoaded = 1,     // It was read from the place, and is not the place's address.
    kIndexed = 2,    // It walks an array of records.
    kToNode = 4,     // It was read from a container, as a pointer to one of its nodes.
    kAdvanced = 8,   // It has moved on from the start of the place.
    kBackward = 16,  // It was moved back before either of those, and so left the place.
  };

  TypeId type = TypeId::kVoid;
  uint32_t index = 0;
  uint16_t argument = 0;
  Kind kind = Kind::kNone;
  uint8_t steps = 0;

  bool is_owner() const { return kind == Kind::kMember || kind == Kind::kGlobal; }
  Origin Then(uint8_t steps_after) const {
    Origin further = *this;
    further.steps |= (steps & (kLoaded | kAdvanced)) != 0 ? steps_after & ~kBackward : steps_after;
    return further;
  }
  bool SamePlace(const Origin& other) const {
    return type == other.type && index == other.index && argument == other.argument &&
           kind == other.kind;
  }
  bool operator==(const Origin&) const = default;
};

// The origins on all paths. It is empty for a null pointer, and unknown once any is, or once there
// are more than a reader could use.
class Origins {
 public:
  static constexpr size_t kMostOwners = 3;

  static constexpr Origins Unknown() { return Origins({.kind = Origin::Kind::kUnknown}); }

  constexpr Origins() = default;
  constexpr explicit Origins(const Origin& only) : slots_{only} {}

  std::span<const Origin> all() const {
    return {slots_.begin(), std::ranges::find(slots_, Origin::Kind::kNone, &Origin::kind)};
  }
  bool is_unknown() const { return slots_.front().kind == Origin::Kind::kUnknown; }
  bool Has(Origin::Kind kind) const { return std::ranges::count(slots_, kind, &Origin::kind) != 0; }

  void Add(const Origin& origin) {
    if (is_unknown()) return;
    auto* const slot = std::ranges::find_if(slots_, [&](const Origin& other) {
      return other.kind == Origin::Kind::kNone || other.SamePlace(origin);
    });
    // The end of one array is the start of the next member, and only a step back tells which.
    const bool has_left = origin.is_owner() && (origin.steps & Origin::kBackward) != 0;
    if (slot == slots_.end() || origin.kind == Origin::Kind::kUnknown || has_left) {
      *this = Unknown();
    } else {
      const uint8_t earlier = slot->steps;
      *slot = origin;
      slot->steps |= earlier;
    }
  }

  void Add(const Origins& more, uint8_t steps_after = 0) {
    for (const Origin& origin : more.all()) Add(origin.Then(steps_after));
  }

  bool operator==(const Origins&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const Origins& origins) {
    return State::combine(std::move(state), XXH3_64bits(&origins, sizeof(origins)));
  }

 private:
  std::array<Origin, kMostOwners + 1> slots_{};  // One more, for a container's new node.
};

}  // namespace typesight
