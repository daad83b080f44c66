// Go. Its structs, arrays and pointers are laid out as in C.
#include <dwarf.h>

#include <array>

#include "core/flow/languages/language.h"

namespace typesight {
namespace {

constexpr auto kGoCodes = std::to_array<uint16_t>({DW_LANG_Go});

}  // namespace

extern const Language kGo = {.dwarf_codes = kGoCodes};

}  // namespace typesight
