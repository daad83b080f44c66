// Code casts pointers of one origin to the same few types throughout a program, and mostly through
// macros that leave no variable. Where one function does name the type, the others can follow it.
#pragma once

#include "absl/container/inlined_vector.h"
#include "core/base/hash.h"
#include "core/flow/choices.h"

namespace typesight {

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

// A value is a pointer of that origin + offset + strides.
struct Origin {
  OriginId id{};
  int64_t offset = 0;
  Strides strides;

  bool operator==(const Origin&) const = default;
};

using OriginList = absl::InlinedVector<Origin, 4>;

class Origins {
 public:
  Origins(const Subject& subject, const Values& values, const Choices& choices)
      : subject_(subject), values_(values), choices_(choices) {}

  // The most particular first.
  OriginList Of(Value value) const { return Of(value, 0); }

  // Of whatever is loaded by, or stored by, an access.
  OriginList OfContent(OperationIndex access) const;

 private:
  OriginList Of(Value value, int depth) const;
  OriginList OfMerge(NodeId id, int depth) const;
  OriginList OfSum(const Node& sum, int depth) const;

  const Subject& subject_;
  const Values& values_;
  const Choices& choices_;
};

}  // namespace typesight
