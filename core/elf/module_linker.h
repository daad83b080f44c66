#pragma once

#include "absl/status/status.h"
#include "core/elf/elf_file.h"

namespace typesight {

// Does for a relocatable file what the kernel does when it loads a module: gives the sections
// addresses, from kModuleBase with .text first, and applies the relocations of code, data and the
// debug sections, which must be inflated. Other files are left alone.
absl::Status LinkModule(ElfFile& file);

}  // namespace typesight
