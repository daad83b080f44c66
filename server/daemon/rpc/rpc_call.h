#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/byte_buffer.h>

#include <functional>

#include "server/daemon/monitoring/metrics.h"
#include "server/daemon/rpc/event_loop.h"
#include "server/daemon/rpc/gate.h"
#include "server/daemon/rpc/rpc_services.h"
#include "server/daemon/rpc/watchdog.h"

namespace typesight {

// On the wire every method is a stream both ways. Serving it as one, and as bytes, leaves it to us
// when a message is read and parsed, and lets no call fail unseen.
using RawStream = grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

// Asks gRPC for a method's next call.
using CallRequester = std::function<void(grpc::ServerContext*, RawStream*, void* tag)>;

struct RpcTimeouts {
  absl::Duration idle;
  absl::Duration read;
  absl::Duration write;
};

// What the calls of one method share.
struct RpcRoute {
  RpcMethod method;
  CallRequester request_call;
  RpcTimeouts timeouts;
  EventLoop& loop;
  Gate& gate;
  Watchdog& watchdog;
  Metrics& metrics;
};

// Serves the next call of `route`, and once that has come the next, until the server shuts down.
void AcceptCalls(const RpcRoute& route);

}  // namespace typesight
