#include "core/dwarf/template_names.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <array>
#include <vector>

#include "core/base/hash.h"
#include "core/dwarf/die.h"
#include "core/types/type_name.h"

namespace typesight {
namespace {

// A name can double with each level of nesting. Past this length, a hash keeps it distinct.
constexpr size_t kLongestArguments = 16 << 10;

bool IsTemplateParameter(int tag) {
  return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
         tag == DW_TAG_GNU_template_template_param || tag == DW_TAG_GNU_template_parameter_pack;
}

std::string SpellValue(const Type& type, const std::string& type_name, uint64_t value) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kSuffixes = {{
      {"int", ""},
      {"unsigned int", "U"},
      {"long", "L"},
      {"unsigned long", "UL"},
      {"long long", "LL"},
      {"unsigned long long", "ULL"},
  }};
  if (type_name == "bool") return value != 0 ? "true" : "false";
  if (type_name == "char" && value >= ' ' && value <= '~') {
    return fmt::format("'{}'", static_cast<char>(value));
  }
  const bool is_signed = (type.flags & Type::kSigned) != 0 || type.kind == TypeKind::kEnum;
  const std::string number =
      is_signed ? std::to_string(static_cast<int64_t>(value)) : std::to_string(value);
  for (const auto& [name, suffix] : kSuffixes) {
    if (name == type_name) return number + std::string(suffix);
  }
  return fmt::format("({}){}", type_name, number);
}

std::string SpellArgument(Dwarf_Die& parameter, const TypeCollector& types,
                          absl::FunctionRef<TypeId(Dwarf_Die&)> read) {
  if (Dwarf_Attribute name; dwarf_attr(&parameter, DW_AT_GNU_template_name, &name) != nullptr) {
    const char* text = dwarf_formstring(&name);
    return text != nullptr ? text : "";
  }
  Attributes attributes(parameter);
  std::optional<Dwarf_Die> type_die = attributes.Reference(DW_AT_type);
  const TypeId type = type_die ? read(*type_die) : TypeId::kVoid;
  const std::optional<uint64_t> value = attributes.Number(DW_AT_const_value);
  if (!value) return TypeName(types, type);
  return SpellValue(types.Stripped(type), TypeName(types, types[type].canonical), *value);
}

}  // namespace

std::string OmittedTemplateArguments(Dwarf_Die& die, std::string_view name,
                                     const TypeCollector& types,
                                     absl::FunctionRef<TypeId(Dwarf_Die&)> read) {
  if (name.ends_with('>')) return "";
  bool is_template = false;
  std::vector<std::string> arguments;
  const auto add = [&](Dwarf_Die& parameter) {
    arguments.push_back(SpellArgument(parameter, types, read));
  };
  // clang puts the parameters before all other children.
  ForEachChild(die, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (!IsTemplateParameter(tag)) return false;
    if (tag == DW_TAG_GNU_template_parameter_pack) {
      ForEachChild(child, add);
    } else {
      add(child);
    }
    return is_template = true;
  });
  if (!is_template) return "";
  const std::string text = fmt::format("{}", fmt::join(arguments, ", "));
  if (text.size() > kLongestArguments) return fmt::format("<...{:016x}>", HashText(text));
  return fmt::format("<{}{}>", text, text.ends_with('>') ? " " : "");
}

}  // namespace typesight
