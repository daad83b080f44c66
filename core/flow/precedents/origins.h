// Code casts pointers of one origin to the same few types throughout a program, and mostly through
// macros that leave no variable. Where one function does name the type, the others can follow it.
#pragma once

#include "absl/container/inlined_vector.h"
#include "core/flow/choice/choices.h"

namespace typesight {

// A value is a pointer of that origin + offset + strides.
struct PointerOrigin {
  OriginId id{};
  int64_t offset = 0;
  Strides strides;

  bool operator==(const PointerOrigin&) const = default;
};

using OriginList = absl::InlinedVector<PointerOrigin, 4>;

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
