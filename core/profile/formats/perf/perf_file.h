#pragma once

#include <filesystem>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/profile/formats/input.h"
#include "core/profile/profile.h"

namespace typesight {

bool IsPerfData(std::string_view start);

// Reads perf.data as perf writes it to a file or to a pipe. One that is cut short or damaged gives
// what it holds up to there, with a warning.
absl::StatusOr<Profile> ReadPerfData(Input& input, const ProcessFilter& filter,
                                     const StackOptions& stacks = {});

// The same for the folder that `perf record` writes with --threads or --kcore.
absl::StatusOr<Profile> ReadPerfFolder(const std::filesystem::path& folder,
                                       const ProcessFilter& filter,
                                       const StackOptions& stacks = {});

}  // namespace typesight
