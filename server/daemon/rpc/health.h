#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "server/daemon/rpc/rpc_call.h"

namespace typesight {

// Answers health checks on the threads of all other calls. gRPC's own service brings threads that
// take over the polling of every connection, and then each call waits for a hand-over from them.
class Health {
 public:
  static const google::protobuf::ServiceDescriptor& descriptor();

  Health(absl::flat_hash_set<std::string> services, Watchdog& watchdog, absl::Duration read_timeout)
      : services_(std::move(services)), watchdog_(watchdog), read_timeout_(read_timeout) {}

  // Serves the calls of one method until the server shuts down.
  void Accept(const google::protobuf::MethodDescriptor& method, const CallRequester& request_call);

  // Makes checks fail from now on, and tells those who watch.
  void ReportStopping();

 private:
  class Probe;

  const absl::flat_hash_set<std::string> services_;
  Watchdog& watchdog_;
  const absl::Duration read_timeout_;
  std::mutex mutex_;  // Also of every Probe.
  bool is_stopping_ = false;
  absl::flat_hash_set<std::shared_ptr<Probe>> watchers_;
};

}  // namespace typesight
