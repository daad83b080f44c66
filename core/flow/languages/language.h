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
#include "core/program/image.h"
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

// What a library's function does with its pointers. It is known by name, since it is written in
// assembly or its debug information is seldom at hand. Bit n of each set stands for argument n.
struct Routine {
  std::string_view name;  // The same for all names and variants of one routine.
  uint8_t reads = 0;      // Each of its loads goes through one of these,
  uint8_t writes = 0;     // and each store through one of these.
  uint8_t returns = 0;    // Its result points into what one of these does.
  bool allocates = false;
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
  // Its libraries, for telling whose data a pointer leads to. Each is asked of every language.

  // Whether a type's members are a library's business, and not the program's.
  bool (*is_library_type)(std::string_view name) = [](std::string_view) { return false; };
  // Whether the elements of a library's container go by an index.
  bool (*is_sequence)(std::string_view name) = [](std::string_view) { return false; };
  // What a member of a library's type is for, in a word or two. Empty if it is not known.
  std::string_view (*part_of_container)(std::string_view type, std::string_view member) =
      [](std::string_view, std::string_view) { return std::string_view(); };
  const Routine* (*routine_of)(std::string_view symbol) = [](std::string_view) -> const Routine* {
    return nullptr;
  };
};

extern const Language kAssembly, kC, kCxx, kGo, kRust;

// 0 stands for code of no stated language, which has the defaults. One that no file here lists is
// not modelled: Fortran, for one, counts from 1 and stores arrays by column.
const Language& LanguageOf(uint32_t dwarf_code);
const Language& LanguageOf(const DebugInfo& debug, const Function& function);

// What any language says.
SymbolRole RoleOfSymbol(std::string_view symbol);
bool PointsToArray(std::string_view member);
bool IsLibraryType(std::string_view name);
bool IsSequence(std::string_view name);
std::string_view PartOfContainer(std::string_view type, std::string_view member);
const Routine* RoutineOf(const Image& image, const Function& function);  // By any of its symbols.

}  // namespace typesight
