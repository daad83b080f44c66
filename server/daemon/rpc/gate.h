#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <optional>

#include "absl/status/statusor.h"
#include "server/daemon/rpc/tokens.h"
#include "server/service/catalog/call.h"
#include "server/service/catalog/fair_share.h"

namespace typesight {

// What every call passes through: its token is checked, it gets its share of the daemon's slots and
// memory, and once the daemon is stopping it is turned away. Thread-safe.
class Gate {
 public:
  // Without `tokens`, every caller has every right.
  Gate(const Tokens* tokens, int max_calls, uint64_t max_in_flight)
      : tokens_(tokens), calls_(max_calls), streams_(max_calls), memory_(max_in_flight) {}

  absl::StatusOr<Caller> Authorize(const grpc::ServerContext& context, Right right) const;

  // Open streams are counted apart, so that idle ones keep out no call. Each batch is a call.
  absl::Status AdmitCall(Caller caller, std::optional<FairShare::Claim>& slot);
  absl::Status AdmitStream(Caller caller, std::optional<FairShare::Claim>& slot);

  FairShare& memory() { return memory_; }

  // Adds to a claim on that memory. Waiting is for a call that can keep what it has meanwhile.
  static absl::Status Reserve(FairShare::Claim& claim, uint64_t bytes, const Call& call,
                              bool may_wait);

  void Close() { is_closed_ = true; }
  uint64_t calls() { return calls_.used(); }
  uint64_t streams() { return streams_.used(); }

 private:
  absl::Status Admit(FairShare& slots, Caller caller, std::optional<FairShare::Claim>& slot) const;

  const Tokens* tokens_;
  FairShare calls_;
  FairShare streams_;
  FairShare memory_;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace typesight
