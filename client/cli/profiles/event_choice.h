#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/profile/profile.h"

namespace typesight {

// For each event, the name of the part of the report that it goes to, or none. `wanted` are the
// values of --event, which are summed in one part.
absl::StatusOr<std::vector<std::optional<std::string>>> SelectEvents(
    const std::vector<Event>& events, const std::vector<std::string>& wanted);

}  // namespace typesight
