#include "core/flow/owners/own_members.h"

#include <fmt/format.h>

#include "absl/strings/str_replace.h"
#include "core/flow/languages/language.h"
#include "core/program/demangle.h"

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

// Its symbol has its namespace, class or function. A static one that shares its name gets its
// file's.
std::string NameOfGlobal(const Program& program, const Global& global) {
  const Image& image = program.image;
  std::string name(program.debug.names[global.name]);
  for (const Symbol& symbol : image.SymbolsStartingAt(global.address)) {
    const std::string raw(image.names[symbol.name]);
    std::string full =
        absl::StrReplaceAll(Demangle(raw.c_str()), {{"(anonymous namespace)::", ""}});
    if (full.ends_with("::" + name)) return full;
    if ((raw == name || full == name) && image.SymbolsNamed(raw).size() > 1 &&
        global.unit != UnitId::kNone) {
      const std::string_view file = program.debug.names[program.debug[global.unit].name];
      return fmt::format("{}::{}", file.substr(file.rfind('/') + 1), name);
    }
  }
  return name;
}

// Whether the source would write an index after the owner to get to the data.
bool TakesIndex(const TypeGraph& types, const Origin& owner) {
  const Type& type = types.Stripped(TypeOfOwner(types, owner));
  if (type.kind == TypeKind::kArray) return true;
  if ((owner.steps & Origin::kLoaded) == 0) return false;
  if (type.kind != TypeKind::kPointer) return IsSequence(types.NameOf(type));
  const Type& pointee = types.Stripped(type.target);
  return pointee.is_scalar() || pointee.kind == TypeKind::kArray ||
         (pointee.is_record() && (owner.steps & Origin::kIndexed) != 0);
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
    return fmt::format("{}{}", NameOfGlobal(program, program.debug.globals[owner.index]), index);
  }
  int budget = 2000;  // Nested unions multiply.
  const Member& member = types.members[owner.index];
  return fmt::format("{}{}{}", types.NameOf(types[owner.type]),
                     PathTo(types, owner.type, member, budget)
                         .value_or(fmt::format(".{}", types.names[member.name])),
                     index);
}

}  // namespace typesight
