#pragma once

#include <grpcpp/server.h>

#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "server/daemon/config/config.h"

namespace typesight {

struct RpcServer {
  std::unique_ptr<grpc::Server> server;
  std::string address;  // With the port that it got.
};

// Refuses an address beyond loopback unless there are both TLS and authentication, or leave to do
// without, and TLS files that do not work.
absl::Status CheckSecurity(const Config& config);

// Serves `services`, which must outlive it, with health checks and reflection.
absl::StatusOr<RpcServer> StartRpcServer(const Config& config,
                                         std::span<const std::unique_ptr<grpc::Service>> services);

}  // namespace typesight
