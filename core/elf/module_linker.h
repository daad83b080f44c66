#pragma once

#include <vector>

#include "absl/status/status.h"
#include "core/elf/elf_file.h"
#include "core/program/image.h"

namespace typesight {

// Does for a relocatable file what the kernel does when it loads a module: gives the sections
// addresses, from kModuleBase with .text first, and applies the relocations of code, data and the
// debug sections, which must be inflated. Other files are left alone.
absl::Status LinkModule(ElfFile& file);

// Where the kernel really puts a linked module's code, as far as the file tells. Empty for other
// files.
std::vector<ModuleCode> LayOutModuleCode(const ElfFile& file);

}  // namespace typesight
