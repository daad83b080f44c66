#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace typesight {

// Whom a call is charged to: its token, or on a daemon without tokens its connection.
struct Caller {
  uint64_t id = 0;
  bool has_token = false;
};

// What the transport knows of one call. The default one goes on until it is done, with any amount
// of memory.
struct Call {
  absl::Time deadline = absl::InfiniteFuture();
  std::function<bool()> cancelled;
  Caller caller;
  std::function<absl::Status(uint64_t bytes)> reserve;

  // An error once nobody waits for the reply.
  absl::Status Check() const {
    if (cancelled && cancelled()) return absl::CancelledError("the call was cancelled");
    if (absl::Now() > deadline) return absl::DeadlineExceededError("the call's deadline passed");
    return absl::OkStatus();
  }

  // When to stop waiting for something, so that there is still time to reply.
  absl::Time WaitUntil(absl::Duration wait) const {
    const absl::Time now = absl::Now();
    return now + std::min(wait, (deadline - now) * 0.9);
  }

  // Asks for memory that the call is about to use, until its reply is made. It may wait for it.
  absl::Status Reserve(uint64_t bytes) const { return reserve ? reserve(bytes) : absl::OkStatus(); }
};

// How often a call that waits is checked for cancellation.
inline constexpr absl::Duration kCancellationPoll = absl::Milliseconds(100);

}  // namespace typesight
