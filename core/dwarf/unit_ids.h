// The ids that tie split units to their skeletons. A dwp has no build-id, so they are all that
// says whose it is.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"

namespace typesight {

// Whether a debug file has skeleton units. One that cannot be read has none.
bool HasSplitDwarf(const std::filesystem::path& debug_file);

// Those of the compilation units in a dwp, sorted.
absl::StatusOr<std::vector<uint64_t>> PackagedUnitIds(const std::filesystem::path& dwp);

// How many of the split units of `debug_file` are in `dwp`. If that path is empty, all count.
absl::StatusOr<size_t> CountPackagedUnits(const std::filesystem::path& dwp,
                                          const std::filesystem::path& debug_file);

}  // namespace typesight
