// Compares an access with the layout of a type. Compilers nearly always access a member at its own
// width, so a poor fit is the main sign that a view is not the one meant.
#pragma once

#include "core/arch/operation.h"
#include "core/types/member_path.h"

namespace typesight {

// How well an access matches the member that it would fall on, from the best to the worst.
enum class Fit : uint8_t {
  kExact,
  kInexact,  // It covers several members, or a part of one.
  kRaw,      // It is wider than the bytes that it falls on.
  kMisfit,
};

Fit FitOf(const TypeGraph& types, const MemberPath& path, const Operation& access);

// Whether the root of `inner` is one of the objects that `outer` passes through.
bool Contains(const MemberPath& outer, const MemberPath& inner);

// Whether a path ends in an array that may be storage for something else: one of bytes, or one of
// integers without a length.
bool EndsInRawStorage(const TypeGraph& types, const MemberPath& path);

// Whether it ends in a 64-bit integer member, which may be storage for a record of smaller ones.
bool EndsInWord(const TypeGraph& types, const MemberPath& path);

// Whether the root of `inner` is a record that starts inside the raw storage at which `outer` ends,
// or fills the word at which it does.
bool IsPayloadOf(const TypeGraph& types, const MemberPath& inner, const MemberPath& outer);

}  // namespace typesight
