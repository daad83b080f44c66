#pragma once

#include <functional>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace typesight {

// What the transport knows of one call. The default one goes on until it is done.
struct Call {
  absl::Time deadline = absl::InfiniteFuture();
  std::function<bool()> cancelled;

  // An error once nobody waits for the reply.
  absl::Status Check() const {
    if (cancelled && cancelled()) return absl::CancelledError("the call was cancelled");
    if (absl::Now() > deadline) return absl::DeadlineExceededError("the call's deadline passed");
    return absl::OkStatus();
  }
};

}  // namespace typesight
