#pragma once

#include "absl/status/statusor.h"
#include "core/profile/formats/input.h"
#include "core/profile/profile.h"

namespace typesight {

// Reads rows of build-id, address and weight, as CSV or JSON Lines. docs/profiles.md has the forms.
// A row that cannot be read is an error that names its line, as the totals would be wrong without
// it.
absl::StatusOr<Profile> ReadRows(Input& input, const ProcessFilter& filter);

}  // namespace typesight
