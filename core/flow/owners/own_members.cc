#include "core/flow/owners/own_members.h"

#include <fmt/format.h>

#include "core/flow/languages/language.h"

namespace typesight {
namespace {

// The path from a record to one of its members, which may lie in records without a name.
std::optional<std::string> PathTo(const TypeGraph& types, TypeId record, const Member& target,
                                  int& budget) {
  for (const Member& member : types.MembersOf(types[record])) {
    if (member.role != MemberRole::kField || --budget < 0) continue;
    std::string name(types.names[member.name]);
    if (!name.empty()) name.insert(0, ".");
    if (&member == &target) return name;
    const TypeId inner = types.ElementAt(member.type, 0, /*is_unbounded=*/true).type;
    if (!types[inner].is_record() || IsNamedRecord(types, inner)) continue;
    if (const std::optional<std::string> rest = PathTo(types, inner, target, budget)) {
      return name + (types.Stripped(member.type).kind == TypeKind::kArray ? "[]" : "") + *rest;
    }
  }
  return std::nullopt;
}

// Whether the source would write an index after the owner to get to the data.
bool TakesIndex(const TypeGraph& types, const Origin& owner) {
  const Type& type = types.Stripped(TypeOfOwner(types, owner));
  if (type.kind == TypeKind::kArray) return true;
  if ((owner.way & Origin::kLoaded) == 0) return false;
  if (type.kind != TypeKind::kPointer) return IsSequence(types.NameOf(type));
  const Type& pointee = types.Stripped(type.target);
  return pointee.is_scalar() || pointee.kind == TypeKind::kArray ||
         (pointee.is_record() && (owner.way & Origin::kIndexed) != 0);
}

}  // namespace

bool IsNamedRecord(const TypeGraph& types, TypeId id) {
  const Type& type = types[id];
  return type.is_record() &&
         ((type.flags & Type::kUnnamed) == 0 || !types.NameOf(type).ends_with("(anonymous)"));
}

std::optional<OwnMember> LastOwnMember(const TypeGraph& types, std::span<const PathStep> steps) {
  std::optional<OwnMember> last;
  std::optional<size_t> holder;
  for (size_t at = 0; at < steps.size(); ++at) {
    const Member* member = steps[at].member;
    if (holder && member != nullptr && member->role == MemberRole::kField &&
        member->name != StringId::kEmpty) {
      last = {*holder, at};
    }
    if (types[steps[at].type].is_from_library()) {
      holder.reset();
    } else if (IsNamedRecord(types, steps[at].type)) {
      holder = at;
    }
  }
  return last;
}

Origin OriginAt(const TypeGraph& types, std::span<const PathStep> steps, OwnMember own) {
  return {.type = steps[own.holder].type,
          .index = static_cast<uint32_t>(steps[own.member].member - types.members.data()),
          .kind = Origin::Kind::kMember};
}

TypeId TypeOfOwner(const TypeGraph& types, const Origin& owner) {
  return owner.kind == Origin::Kind::kMember ? types.members[owner.index].type : owner.type;
}

std::string NameOfOwner(const Program& program, const Origin& owner) {
  const TypeGraph& types = program.types;
  const char* index = TakesIndex(types, owner) ? "[]" : "";
  if (owner.kind == Origin::Kind::kGlobal) {
    return fmt::format("{}{}", program.debug.names[static_cast<StringId>(owner.index)], index);
  }
  int budget = 2000;  // Nested unions multiply.
  const Member& member = types.members[owner.index];
  return fmt::format("{}{}{}", types.NameOf(types[owner.type]),
                     PathTo(types, owner.type, member, budget)
                         .value_or(fmt::format(".{}", types.names[member.name])),
                     index);
}

}  // namespace typesight
