// C++ in the Itanium ABI, with libstdc++ or libc++. `this` is the first argument. An object of a
// dynamic class starts with a pointer into its vtable, before which lie the offsets of its virtual
// bases.
#include <dwarf.h>

#include <algorithm>
#include <array>

#include "core/flow/languages/cxx_library.h"
#include "core/flow/languages/language.h"

namespace typesight {
namespace {

constexpr uint16_t kCxx17 = 0x2a;  // elfutils 0.191 has no name for these.
constexpr uint16_t kCxx20 = 0x2b;
constexpr uint16_t kCxx23 = 0x3a;
constexpr auto kCxxCodes = std::to_array<uint16_t>(
    {DW_LANG_C_plus_plus, DW_LANG_C_plus_plus_03, DW_LANG_C_plus_plus_11, DW_LANG_C_plus_plus_14,
     kCxx17, kCxx20, kCxx23, DW_LANG_ObjC_plus_plus});

// Compilers spell lambdas and unnamed types alike, so a template's name may not identify it.
bool IsUniqueCxxName(std::string_view name) {
  return std::ranges::none_of(
      std::array{"lambda", "(anonymous", "unnamed"},
      [&](std::string_view word) { return name.find(word) != std::string_view::npos; });
}

// As in "_ZSt20__throw_length_errorPKc".
bool IsStandardThrower(std::string_view symbol) {
  constexpr size_t kLatestStart = std::string_view("_ZSt100").size();
  return symbol.starts_with("_ZSt") && symbol.find("__throw_") <= kLatestStart;
}

SymbolRole RoleOfCxxSymbol(std::string_view symbol) {
  static constexpr auto kNoReturn = std::to_array<std::string_view>(
      {"__cxa_bad_cast", "__cxa_bad_typeid", "__cxa_call_unexpected", "__cxa_rethrow",
       "__cxa_throw", "__cxa_throw_bad_array_new_length", "_ZSt9terminatev"});
  if (symbol.starts_with("_ZTV") || symbol.starts_with("_ZTC")) return SymbolRole::kVtable;
  if (symbol.starts_with("_ZTT")) return SymbolRole::kVtableList;
  return IsStandardThrower(symbol) || std::ranges::count(kNoReturn, symbol) != 0
             ? SymbolRole::kNoReturn
             : SymbolRole::kNone;
}

}  // namespace

extern const Language kCxx = {
    .dwarf_codes = kCxxCodes,
    .declares_methods_in_types = true,
    .may_omit_template_arguments = true,  // clang -gsimple-template-names
    .is_unique_type_name = IsUniqueCxxName,
    // gcc writes "_vptr.Shape", and clang "_vptr$Shape".
    .is_vptr = [](std::string_view member) { return member.starts_with("_vptr"); },
    .role_of_symbol = RoleOfCxxSymbol,
    .points_to_array = cxx_library::IsStartOfVector,
    .has_vtables = true,
    .largest_node_base = 32,  // The colour and three links of a red-black tree.
    .is_library_type = cxx_library::HasType,
    .is_sequence = cxx_library::IsSequence,
    .part_of_container = cxx_library::PartOf,
    .routine_of = cxx_library::RoutineOf,
};

}  // namespace typesight
