#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/daemon/config/config.h"
#include "server/daemon/rpc/health.h"
#include "server/daemon/rpc/rpc_call.h"

namespace typesight {

// Refuses an address beyond loopback unless there are both TLS and authentication, or leave to do
// without.
absl::Status CheckSecurity(const Config& config);

// Serves some methods, with health checks and reflection.
class RpcServer {
 public:
  RpcServer(const Config& config, Gate& gate, Watchdog& watchdog, Metrics& metrics);

  // Gives the replies that are already made a moment to reach their callers, and ends all calls.
  ~RpcServer();

  // `methods` are all those of some services, one service after another. Returns the address with
  // the port that it got.
  absl::StatusOr<std::string> Start(const std::vector<RpcMethod>& methods,
                                    std::shared_ptr<grpc::ServerCredentials> credentials);

  // Makes health checks fail from now on.
  void ReportStopping();

 private:
  class RawService;

  const Config& config_;
  Gate& gate_;
  Watchdog& watchdog_;
  Metrics& metrics_;
  std::vector<std::unique_ptr<RawService>> services_;
  std::deque<RpcRoute> routes_;
  std::optional<Health> health_;
  std::unique_ptr<grpc::Server> server_;
  std::optional<EventLoop> loop_;
};

}  // namespace typesight
