// Assembly. Its units have lines, and at most functions without parameters.
#include <dwarf.h>

#include <array>

#include "core/flow/languages/language.h"

namespace typesight {
namespace {

constexpr uint16_t kAnyAssembly = 0x31;  // elfutils 0.191 has no name for it.
constexpr auto kAssemblyCodes = std::to_array<uint16_t>({DW_LANG_Mips_Assembler, kAnyAssembly});

}  // namespace

extern const Language kAssembly = {.dwarf_codes = kAssemblyCodes, .has_types = false};

}  // namespace typesight
