#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "core/profile/formats/input.h"
#include "core/profile/profile.h"

namespace typesight {

bool IsCallgrind(std::string_view start);

// Reads what `valgrind --tool=callgrind --dump-instr=yes` writes, as the "Callgrind Format
// Specification" of Valgrind's manual describes it. Each count is an exact sample of weight 1.
absl::StatusOr<Profile> ReadCallgrind(Input& input, const ProcessFilter& filter);

}  // namespace typesight
