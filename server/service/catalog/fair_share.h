#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "server/service/catalog/call.h"

namespace typesight {

// A budget of bytes or slots that no caller can use up. To take more, a caller must leave free a
// quarter of what it holds already and a third of what it takes. So a caller alone gets 80%, the
// next one 80% of the rest, and small requests still fit when large ones no longer do. Switches
// share their buffers this way, as "dynamic thresholds". Thread-safe.
class FairShare {
 public:
  // What one call holds, until it is destroyed. One thread at a time uses it.
  class Claim {
   public:
    Claim(FairShare& share, Caller caller) : share_(share), caller_(caller) {}
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { ShrinkTo(0); }

    // Each returns whether it got `more`. Waiting ends early if nothing could free enough.
    bool TryGrow(uint64_t more) { return Grow(more, absl::InfinitePast(), {}); }
    bool Grow(uint64_t more, absl::Time until, const Call& call);

    // Whether Grow would succeed if this were the only claim.
    bool CouldEverGrow(uint64_t more) const;

    void ShrinkTo(uint64_t amount);
    uint64_t amount() const { return amount_; }

   private:
    bool Fits(uint64_t more, uint64_t held, uint64_t used) const;

    FairShare& share_;
    const Caller caller_;
    uint64_t amount_ = 0;
  };

  explicit FairShare(uint64_t capacity) : capacity_(capacity) {}

  uint64_t capacity() const { return capacity_; }
  uint64_t used();

 private:
  const uint64_t capacity_;
  std::mutex mutex_;
  std::condition_variable freed_;
  uint64_t used_ = 0;
  uint64_t held_by_waiters_ = 0;
  absl::flat_hash_map<uint64_t, uint64_t> held_;  // By the id of a caller that holds any.
};

}  // namespace typesight
