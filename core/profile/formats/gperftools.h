#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "core/profile/formats/input.h"
#include "core/profile/profile.h"

namespace typesight {

bool IsGperftools(std::string_view start);

// Reads what gperftools' CPU profiler writes: a header, counted call stacks and a trailer in
// machine words, and then the process's /proc/PID/maps.
absl::StatusOr<Profile> ReadGperftools(Input& input, const ProcessFilter& filter,
                                       const StackOptions& stacks = {});

}  // namespace typesight
