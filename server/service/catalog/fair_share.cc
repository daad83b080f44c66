#include "server/service/catalog/fair_share.h"

#include <algorithm>

namespace typesight {

bool FairShare::Claim::Fits(uint64_t more, uint64_t held, uint64_t used) const {
  // However few slots there are, a token leaves one for the others. A connection need not, as it
  // may well be the only one.
  const uint64_t for_others = (held + (caller_.has_token ? 3 : 0)) / 4 + more / 3;
  return used + more + for_others <= share_.capacity_;
}

bool FairShare::Claim::CouldEverGrow(uint64_t more) const { return Fits(more, amount_, amount_); }

bool FairShare::Claim::Grow(uint64_t more, absl::Time until, const Call& call) {
  if (more == 0) return true;
  std::unique_lock lock(share_.mutex_);
  while (true) {
    const auto held = share_.held_.find(caller_.id);
    if (Fits(more, held == share_.held_.end() ? 0 : held->second, share_.used_)) break;
    // If all the other holders wait too, one must give up for the rest to go on.
    const bool is_deadlock = share_.held_by_waiters_ + amount_ == share_.used_;
    const absl::Duration left = until - absl::Now();
    if (is_deadlock || left <= absl::ZeroDuration() || !call.Check().ok()) return false;
    share_.held_by_waiters_ += amount_;
    share_.freed_.wait_for(lock, absl::ToChronoNanoseconds(std::min(left, kCancellationPoll)));
    share_.held_by_waiters_ -= amount_;
  }
  amount_ += more;
  share_.used_ += more;
  share_.held_[caller_.id] += more;
  return true;
}

void FairShare::Claim::ShrinkTo(uint64_t amount) {
  if (amount >= amount_) return;
  const uint64_t freed = amount_ - amount;
  amount_ = amount;
  const std::lock_guard lock(share_.mutex_);
  share_.used_ -= freed;
  const auto held = share_.held_.find(caller_.id);
  held->second -= freed;
  if (held->second == 0) share_.held_.erase(held);
  share_.freed_.notify_all();
}

uint64_t FairShare::used() {
  const std::lock_guard lock(mutex_);
  return used_;
}

}  // namespace typesight
