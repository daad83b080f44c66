// Reaches a daemon over gRPC.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "client/transport.h"

namespace grpc {
class Channel;
class ClientContext;
class Status;
}  // namespace grpc

namespace typesight {

// The header that holds a call's build-id, in lower-case hex without trailing zero bytes. A proxy
// that hashes it keeps each binary warm on one replica.
inline constexpr char kBuildIdHeader[] = "typesight-build-id";

struct ConnectionOptions {
  std::string server;  // HOST:PORT.
  std::string token;   // A bearer token, if the daemon wants one.

  // Any of these turns TLS on. Each string is PEM text.
  bool tls = false;
  std::string authority;  // Who signed the daemon's certificate. Otherwise the system's are used.
  std::string certificate;
  std::string private_key;

  std::chrono::seconds call_timeout{120};
};

// A channel to one daemon, and what every call on it carries. It connects on first use.
// Thread-safe.
class Connection {
 public:
  explicit Connection(ConnectionOptions options);

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  std::chrono::seconds call_timeout() const { return options_.call_timeout; }

  // Adds the token and, unless `build_id` is empty, its header.
  void AddHeaders(std::string_view build_id, grpc::ClientContext& context) const;

  // A failure to connect names the server.
  absl::Status Translate(const grpc::Status& status) const;

 private:
  ConnectionOptions options_;
  std::shared_ptr<grpc::Channel> channel_;
};

std::unique_ptr<Transport> RemoteTransport(Connection connection);

}  // namespace typesight
