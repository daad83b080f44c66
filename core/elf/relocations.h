#pragma once

#include <span>
#include <vector>

#include "core/elf/elf_file.h"
#include "core/program/image.h"

namespace typesight {

// What the loader puts into the image's constant slots, by address. `bytes` is to become the
// image's: slots whose value is decided at run time are zeroed in it.
std::vector<Relocation> ReadRelocations(const ElfFile& file, const Image& image,
                                        std::span<uint8_t> bytes);

}  // namespace typesight
