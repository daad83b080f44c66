#pragma once

#include <chrono>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace typesight {

// A call that a proxy had begun to answer when its replica died ends without a status: UNKNOWN.
inline bool IsTransient(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsUnknown(status);
}

// Repeats `attempt` with growing pauses, for up to `limit`, while its failure is transient.
absl::Status Retry(std::chrono::milliseconds limit, absl::FunctionRef<absl::Status()> attempt);

}  // namespace typesight
