// C, and the C library that nearly every binary links. Functions follow the CPU's calling
// convention. Compilers know some of the library by name, and call it without a declaration.
#include <dwarf.h>

#include <algorithm>
#include <array>

#include "core/flow/languages/language.h"

namespace typesight {
namespace {

constexpr uint16_t kC17 = 0x2c;  // elfutils 0.191 has no name for these.
constexpr uint16_t kC23 = 0x3e;
constexpr auto kCCodes = std::to_array<uint16_t>(
    {DW_LANG_C89, DW_LANG_C, DW_LANG_C99, DW_LANG_C11, kC17, kC23, DW_LANG_ObjC});

SymbolRole RoleOfCSymbol(std::string_view symbol) {
  static constexpr auto kNoReturn = std::to_array<std::string_view>(
      {"_Unwind_Resume", "__assert_fail", "__longjmp_chk", "__stack_chk_fail", "_exit", "_longjmp",
       "abort", "exit", "longjmp"});
  static constexpr auto kReturnsFirst = std::to_array<std::string_view>(
      {"memcpy", "memmove", "memset", "strcat", "strcpy", "strncat", "strncpy", "__memcpy",
       "__memmove", "__memset", "__memcpy_chk", "__memmove_chk", "__memset_chk"});
  if (std::ranges::count(kNoReturn, symbol) != 0) return SymbolRole::kNoReturn;
  if (std::ranges::count(kReturnsFirst, symbol) != 0) return SymbolRole::kReturnsFirstArgument;
  if (symbol.starts_with("__tls_get_addr")) return SymbolRole::kFindsThreadLocal;
  return symbol.starts_with("CSWTCH.") || symbol.starts_with('.') ? SymbolRole::kCompilerConstant
                                                                  : SymbolRole::kNone;
}

}  // namespace

extern const Language kC = {
    .dwarf_codes = kCCodes,
    .has_tags = true,
    .role_of_symbol = RoleOfCSymbol,
};

}  // namespace typesight
