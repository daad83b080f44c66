#pragma once

#include "core/elf/elf_file.h"
#include "core/program/image.h"

namespace typesight {

// Memory and relocations come from `main`, and symbols from both files, which may be one.
Image ImageOf(const ElfFile& main, const ElfFile& debug);

}  // namespace typesight
