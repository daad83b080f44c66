#pragma once

#include "absl/functional/function_ref.h"
#include "core/elf/binary.h"
#include "core/program/program.h"

namespace typesight {

// Fills the types and debug information of a program whose image is there. A binary without DWARF
// still gets the functions of its symbol table. `progress` is given the share done, from 0 to 1.
void ReadDwarf(const Binary& binary, int threads, absl::FunctionRef<void(double)> progress,
               Program& program);

}  // namespace typesight
