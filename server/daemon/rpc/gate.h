#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/daemon/monitoring/metrics.h"
#include "server/daemon/rpc/tokens.h"
#include "server/service/catalog/call.h"

namespace typesight {

// What every call passes through: its token is checked, it is counted, and once the daemon is
// stopping it is turned away. Thread-safe.
class Gate {
 public:
  // Without `tokens`, every caller has every right.
  Gate(const Tokens* tokens, Metrics& metrics) : tokens_(tokens), metrics_(metrics) {}

  absl::Status Authorize(const grpc::ServerContext& context, Right right) const;

  grpc::Status Run(std::string_view method, Right right, grpc::ServerContext& context,
                   absl::FunctionRef<absl::Status(const Call&)> work);

  void Close() { is_closed_ = true; }
  bool is_idle() const { return in_flight_ == 0; }

 private:
  const Tokens* tokens_;
  Metrics& metrics_;
  std::atomic<bool> is_closed_ = false;
  std::atomic<int> in_flight_ = 0;
};

grpc::Status ToGrpc(const absl::Status& status);

}  // namespace typesight
