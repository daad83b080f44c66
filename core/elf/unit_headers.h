// Units in .debug_info are found by skipping from one header to the next, so one damaged header
// would hide all later units from libdw.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/elf/elf_file.h"

namespace typesight {

// Replaces each damaged header in `section` by one that leads to the next sound unit. Returns their
// offsets, in order. What lies behind those headers must not be read.
absl::StatusOr<std::vector<uint64_t>> BridgeDamagedUnits(ElfFile& file, ElfSection& section,
                                                         Bytes abbreviations);

}  // namespace typesight
