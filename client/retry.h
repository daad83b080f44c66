#pragma once

#include <chrono>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace typesight {

// Whether the daemon was away or busy, so that the same call may succeed later.
bool IsTransient(const absl::Status& status);

// Repeats `attempt` with growing pauses, for up to `limit`, while its failure is transient.
absl::Status Retry(std::chrono::milliseconds limit, absl::FunctionRef<absl::Status()> attempt);

}  // namespace typesight
