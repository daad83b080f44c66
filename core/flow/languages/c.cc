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

bool IsCLibraryType(std::string_view name) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"cnd_t", "mtx_t", "pthread_barrier_t", "pthread_cond_t", "pthread_mutex_t",
       "pthread_rwlock_t", "sem_t", "struct _IO_FILE", "_IO_FILE"});
  return std::ranges::count(kNames, name) != 0 || name.starts_with("struct __pthread_") ||
         name.starts_with("__pthread_");
}

constexpr Routine kAllocate = {.name = "malloc", .allocates = true};
constexpr Routine kCopy = {.name = "memmove", .reads = 0b10, .writes = 0b01, .returns = 0b01};
constexpr Routine kCompare = {.name = "memcmp", .reads = 0b11};
constexpr Routine kFill = {.name = "memset", .writes = 0b01, .returns = 0b01};
constexpr Routine kCompareText = {.name = "strcmp", .reads = 0b11};
constexpr Routine kCompareSomeText = {.name = "strncmp", .reads = 0b11};
constexpr Routine kCopyText = {.name = "strcpy", .reads = 0b10, .writes = 0b01, .returns = 0b01};
constexpr Routine kCopySomeText = {
    .name = "strncpy", .reads = 0b10, .writes = 0b01, .returns = 0b01};
constexpr Routine kMeasure = {.name = "strlen", .reads = 0b01};
constexpr Routine kSearch = {.name = "memchr", .reads = 0b01, .returns = 0b01};

// glibc has a variant of each for every kind of CPU, as in "__memmove_avx_unaligned_erms".
const Routine* CRoutineOf(std::string_view symbol) {
  static constexpr auto kRoutines = std::to_array<std::pair<std::string_view, const Routine*>>({
      {"bcmp", &kCompare},
      {"calloc", &kAllocate},
      {"malloc", &kAllocate},
      {"memchr", &kSearch},
      {"memcmp", &kCompare},
      {"memcmpeq", &kCompare},
      {"memcpy", &kCopy},
      {"memmove", &kCopy},
      {"mempcpy", &kCopy},
      {"memrchr", &kSearch},
      {"memset", &kFill},
      {"rawmemchr", &kSearch},
      {"stpcpy", &kCopyText},
      {"strchr", &kSearch},
      {"strchrnul", &kSearch},
      {"strcmp", &kCompareText},
      {"strcpy", &kCopyText},
      {"strlen", &kMeasure},
      {"strncmp", &kCompareSomeText},
      {"strncpy", &kCopySomeText},
      {"strnlen", &kMeasure},
      {"strrchr", &kSearch},
  });
  if (symbol.starts_with("__")) symbol = symbol.substr(2, symbol.find('_', 2) - 2);
  const auto* found = std::ranges::find(kRoutines, symbol, [](auto row) { return row.first; });
  return found != kRoutines.end() ? found->second : nullptr;
}

}  // namespace

extern const Language kC = {
    .dwarf_codes = kCCodes,
    .has_tags = true,
    .role_of_symbol = RoleOfCSymbol,
    .is_library_type = IsCLibraryType,
    .routine_of = CRoutineOf,
};

}  // namespace typesight
