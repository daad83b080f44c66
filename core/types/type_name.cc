#include "core/types/type_name.h"

#include <fmt/format.h>

#include "core/types/type_collector.h"

namespace typesight {
namespace {

// Spells types inside out, as C does. Parameter lists can double a name with each level of
// nesting, so the number of types that it visits is limited.
template <typename Types>
class Speller {
 public:
  explicit Speller(const Types& types) : types_(types) {}

  // `declarator` is what stands around the place of a variable's name so far.
  std::string Spell(TypeId id, const std::string& declarator) {
    if (--budget_ < 0) return "...";
    const Type& type = types_[id];
    const std::string_view name = types_.NameOf(type);
    switch (type.kind) {
      case TypeKind::kPointer:
        return Spell(type.target, "*" + declarator);
      case TypeKind::kReference:
        return Spell(type.target, ((type.flags & Type::kRvalue) != 0 ? "&&" : "&") + declarator);
      case TypeKind::kArray:
        return Spell(type.target, Bound(declarator) + Length(type));
      case TypeKind::kFunction:
        return Spell(type.target, Bound(declarator) + Parameters(type));
      case TypeKind::kQualifier:
        return Qualified(name, type.target, declarator);
      default:
        return Joined(type.kind == TypeKind::kVoid ? "void" : name, declarator);
    }
  }

 private:
  // A pointer's qualifiers follow its star, and an array's are its element's.
  std::string Qualified(std::string_view qualifier, TypeId target, const std::string& declarator) {
    const Type* inner = &types_[target];
    for (int left = budget_; left > 0 && inner->kind == TypeKind::kQualifier; --left) {
      inner = &types_[inner->target];
    }
    if (inner->is_pointer()) return Spell(target, Joined(qualifier, declarator));
    const bool is_repeated =
        inner->kind == TypeKind::kArray && types_.NameOf(types_[inner->target]) == qualifier;
    return is_repeated ? Spell(target, declarator)
                       : fmt::format("{} {}", qualifier, Spell(target, declarator));
  }

  static std::string Joined(std::string_view word, const std::string& declarator) {
    const bool needs_space = !declarator.empty() && !declarator.starts_with('[');
    return fmt::format("{}{}{}", word, needs_space ? " " : "", declarator);
  }

  static std::string Bound(const std::string& declarator) {
    const bool is_pointer = declarator.starts_with('*') || declarator.starts_with('&');
    return is_pointer ? "(" + declarator + ")" : declarator;
  }

  std::string Length(const Type& array) const {
    const uint64_t length = types_.LengthOf(array);
    return length == 0 ? "[]" : fmt::format("[{}]", length);
  }

  std::string Parameters(const Type& function) {
    std::vector<std::string> parameters;
    for (const Member& parameter : types_.MembersOf(function)) {
      parameters.push_back(Spell(parameter.type, ""));
    }
    if ((function.flags & Type::kVariadic) != 0) parameters.emplace_back("...");
    return fmt::format("({})", fmt::join(parameters, ", "));
  }

  const Types& types_;
  int budget_ = 256;
};

}  // namespace

std::string TypeName(const TypeGraph& types, TypeId id) { return Speller(types).Spell(id, ""); }

std::string TypeName(const TypeCollector& types, TypeId id, const std::string& declarator) {
  return Speller(types).Spell(id, declarator);
}

}  // namespace typesight
