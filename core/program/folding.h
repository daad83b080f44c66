// What the symbol table shows of functions that were merged because their code is the same.
#pragma once

#include <cstddef>

#include "core/program/image.h"

namespace typesight {

// The number of different C++ or Rust functions that have symbols at `entry`. C's are not counted,
// since their names do not tell a fold from an alias.
size_t CountMangledFunctions(const Image& image, Address entry);

// Whether the function may be one that C++ defines in every unit that uses it, such as a lambda
// in a header. The linker points the DWARF of all these copies at the one that it keeps.
bool IsSharedByUnits(const Image& image, Address entry);

}  // namespace typesight
