#pragma once

#include <vector>

#include "core/elf/elf_file.h"
#include "core/program/image.h"

namespace typesight {

// The static branches and fault handlers of a Linux kernel or module, by address. The image must
// have its sections and symbols.
std::vector<HiddenEdge> ReadPatchSites(const ElfFile& file, const Image& image);

}  // namespace typesight
