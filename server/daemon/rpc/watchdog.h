#pragma once

#include <grpc/grpc.h>

#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace typesight {

// Ends the calls that wait too long for their clients.
//
// It also bounds the one kind of memory that no budget can: gRPC does not say how large a message
// is until all of it is here. While the process has more than it should, the calls that may hold
// such bytes are ended. gRPC's own quota would pick its victims at random. Thread-safe.
class Watchdog {
 public:
  enum class Awaited : uint8_t {
    kBatch,    // A stream's next, which may be long in coming.
    kRequest,  // Or an upload's next part.
    kReader,   // Of a reply.
  };

  // One call's wait for its client, until this is destroyed.
  class Wait {
   public:
    Wait(Watchdog& watchdog, grpc_call* call, Awaited awaited, absl::Duration limit);
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait();

    absl::Time start() const { return start_; }

    // Why the watchdog ended the call, if it did.
    absl::Status verdict() const;

   private:
    friend class Watchdog;
    void End(absl::Status verdict);

    Watchdog& watchdog_;
    grpc_call* const call_;
    const Awaited awaited_;
    const absl::Time start_;
    const absl::Time deadline_;
    std::list<Wait*>::iterator position_;
    absl::Status verdict_;
  };

  // `allowance` gives the private memory that the process may have just now.
  explicit Watchdog(std::function<uint64_t()> allowance);

 private:
  absl::Duration Patrol();
  void Shed();

  const std::function<uint64_t()> allowance_;
  std::mutex mutex_;
  std::list<Wait*> waits_;  // The oldest first.
  bool was_busy_ = false;   // Since free memory was last given back.
  absl::Time next_trim_ = absl::InfinitePast();
  std::jthread thread_;
};

}  // namespace typesight
