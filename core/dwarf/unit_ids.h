// The ids that tie split units to their skeletons. A dwp has no build-id, so they are all that
// says whose it is.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"

namespace typesight {

// Those of a debug file's skeleton units, sorted. Empty unless its DWARF is split.
absl::StatusOr<std::vector<uint64_t>> SkeletonUnitIds(const std::filesystem::path& debug_file);

// Those of the compilation units in a dwp, sorted.
absl::StatusOr<std::vector<uint64_t>> PackagedUnitIds(const std::filesystem::path& dwp);

// Whether `dwp` holds any of the split units of `debug_file`.
absl::StatusOr<bool> IsPackageOf(const std::filesystem::path& dwp,
                                 const std::filesystem::path& debug_file);

}  // namespace typesight
