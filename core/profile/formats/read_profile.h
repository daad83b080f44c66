#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/profile/formats/input.h"
#include "core/profile/profile.h"

namespace typesight {

// Reads perf.data, pprof, the output of gperftools or callgrind, CSV or JSON Lines, gzipped or not.
// The content tells which it is.
absl::StatusOr<Profile> ReadProfile(Input input, const ProcessFilter& filter,
                                    const StackOptions& stacks = {});

// "-" is standard input, and a folder is one that perf wrote. Errors and warnings name the file.
absl::StatusOr<Profile> ReadProfile(const std::string& path, const ProcessFilter& filter,
                                    const StackOptions& stacks = {});

}  // namespace typesight
