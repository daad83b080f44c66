#pragma once

#include <chrono>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace typesight {

// Repeats `attempt` with growing pauses, for up to `limit`, while it is UNAVAILABLE or UNKNOWN.
absl::Status Retry(std::chrono::milliseconds limit, absl::FunctionRef<absl::Status()> attempt);

}  // namespace typesight
