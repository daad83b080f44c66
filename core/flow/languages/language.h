// What the readers and the analysis need to know of a source language: how its compilers write
// DWARF, and the idioms of its libraries. The steps ask here and name no language themselves.
//
// To add a language, define one Language in a file of this folder, and list it below and in
// languages.cc.
// Every field has a default that assumes nothing.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/program/debug_info.h"
#include "core/types/type_collector.h"

namespace typesight {

// What a symbol is known to be by its name alone. Compilers use these without declaring them.
enum class SymbolRole : uint8_t {
  kNone,
  kNoReturn,
  kReturnsFirstArgument,
  kFindsThreadLocal,
  kCompilerConstant,  // Data that the compiler made up, such as the values of a `switch`.
  kVtable,
  kVtableList,  // An array of pointers to vtables.
};

struct Language {
  std::span<const uint16_t> dwarf_codes;  // Its values of DW_AT_language.
  // Whether its data are laid out, indexed and passed in ways that the analysis knows. Otherwise
  // its code has frames and variables, but no members.
  bool is_modelled = true;

  // How its DWARF is written.

  bool has_types = true;
  // Types go by a keyword and a tag, as in "struct node". Otherwise namespaces qualify them.
  bool has_tags = false;
  // The code of a method is described inside its type, and not beside it.
  bool defines_methods_in_types = false;
  // A method of another library is declared only in its class, which call sites refer to.
  bool declares_methods_in_types = false;
  // A template's arguments may be missing from its name, and given only by the DIEs inside it.
  bool may_omit_template_arguments = false;
  // Whether a qualified name means the same type in every unit.
  bool (*is_unique_type_name)(std::string_view name) = [](std::string_view) { return true; };
  // Whether a member that the compiler added is the vtable pointer.
  bool (*is_vptr)(std::string_view member) = [](std::string_view) { return false; };
  // Corrects the members of a record whose DWARF is not to be taken at its word.
  void (*correct_members)(std::string_view record, std::span<Member> members,
                          TypeCollector& types) = [](auto, auto, auto&) {};

  // The idioms of its code and its libraries.

  // Asked of every language, since one binary may link several.
  SymbolRole (*role_of_symbol)(std::string_view symbol) = [](std::string_view) {
    return SymbolRole::kNone;
  };
  // Whether a pointer member of this name points to an array. Also asked of every language.
  bool (*points_to_array)(std::string_view member) = [](std::string_view) { return false; };
  bool has_vtables = false;
  // Its containers walk their nodes by a base class that holds the links, and is shared by the
  // nodes of all element types. This is the size of the largest such base, or 0.
  int64_t largest_node_base = 0;
};

extern const Language kAssembly, kC, kCxx, kGo, kRust;

// 0 stands for code of no stated language, which has the defaults. One that no file here lists is
// not modelled: Fortran, for one, counts from 1 and stores arrays by column.
const Language& LanguageOf(uint32_t dwarf_code);
const Language& LanguageOf(const DebugInfo& debug, const Function& function);

// What any language says.
SymbolRole RoleOfSymbol(std::string_view symbol);
bool PointsToArray(std::string_view member);

}  // namespace typesight
