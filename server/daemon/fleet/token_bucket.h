#pragma once

#include <algorithm>
#include <mutex>

#include "absl/time/clock.h"

namespace typesight {

// Allows a burst, and then a steady rate. Thread-safe.
class TokenBucket {
 public:
  TokenBucket(int burst, absl::Duration interval) : depth_(burst * interval), interval_(interval) {}

  // Succeeds if that leaves the bucket at least as full as `reserve`, from 0 to 1.
  bool TryTake(double reserve) {
    const absl::Time now = absl::Now();
    const std::lock_guard lock(mutex_);
    const absl::Time full_at = std::max(full_at_, now) + interval_;
    if (full_at - now > depth_ * (1 - reserve)) return false;
    full_at_ = full_at;
    return true;
  }

 private:
  const absl::Duration depth_;
  const absl::Duration interval_;
  std::mutex mutex_;
  absl::Time full_at_ = absl::InfinitePast();
};

}  // namespace typesight
