#pragma once

#include <cstddef>
#include <filesystem>

#include "absl/status/statusor.h"

namespace typesight {

// Packs the .dwo files that `debug_file` names into `dwp`, and returns how many of them are
// missing. Fails if all are. binutils' dwp cannot read DWARF 5, and llvm-dwp 19 hangs on gcc's.
absl::StatusOr<size_t> PackSplitUnits(const std::filesystem::path& debug_file,
                                      const std::filesystem::path& dwp);

}  // namespace typesight
