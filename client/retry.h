#pragma once

#include <chrono>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace typesight {

// Repeats `attempt`, with growing pauses and for up to `limit`, while it is UNAVAILABLE.
absl::Status Retry(std::chrono::milliseconds limit, absl::FunctionRef<absl::Status()> attempt);

}  // namespace typesight
