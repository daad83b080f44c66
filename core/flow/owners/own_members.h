// Tells the program's own part of a member path from its libraries'. In
// `Exchange.orders_._M_h._M_buckets`, the program's last word is `orders_`.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/flow/owners/origins.h"
#include "core/program/program.h"
#include "core/types/member_path.h"

namespace typesight {

// A record that the source has a name for. The members of others count as their holder's.
bool IsNamedRecord(const TypeGraph& types, TypeId id);

// Positions among a path's steps.
struct OwnMember {
  size_t holder = 0;  // The named record.
  size_t member = 0;
};

// The innermost member that the program declares, and not a library.
std::optional<OwnMember> LastOwnMember(const TypeGraph& types, std::span<const PathStep> steps);

Origin OriginAt(const TypeGraph& types, std::span<const PathStep> steps, OwnMember own);

// Of an origin that is an owner: its type as the source spells it, and its name, as in
// "struct dict.buckets[]".
TypeId TypeOfOwner(const TypeGraph& types, const Origin& owner);
std::string NameOfOwner(const Program& program, const Origin& owner);

}  // namespace typesight
