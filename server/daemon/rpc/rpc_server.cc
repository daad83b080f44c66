#include "server/daemon/rpc/rpc_server.h"

#include <fmt/format.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>

#include "core/base/status_macros.h"
#include "server/daemon/config/endpoint.h"

namespace typesight {
namespace {

// How long replies that are already made have to reach their callers at a stop.
constexpr std::chrono::seconds kFlushTime(2);
// How many calls of a method can be accepted at the same moment.
constexpr int kAcceptsAtOnce = 4;

void Tune(grpc::ServerBuilder& builder) {
  // We check the size, since a call that gRPC refuses looks to us as if it had been cancelled. gRPC
  // 1.51 too checks only once all of a message is here.
  builder.SetMaxReceiveMessageSize(-1);
  // These threads serve only reflection.
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(64));
  // Otherwise a second daemon on the port would silently take half of the connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // A peer that vanished must not hold a stream or an upload for hours.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
}

}  // namespace

absl::Status CheckSecurity(const Config& config) {
  const bool is_encrypted = !config.tls_cert.empty();
  if (is_encrypted == config.tls_key.empty() || (!is_encrypted && !config.tls_client_ca.empty())) {
    return absl::InvalidArgumentError("TLS needs both --tls-cert and --tls-key");
  }

  ASSIGN_OR_RETURN(const auto endpoints, ResolveEndpoint(config.listen));
  const bool is_local = std::ranges::all_of(
      endpoints, [](const auto& endpoint) { return endpoint.address().is_loopback(); });
  const bool is_authenticated = !config.token_file.empty() || !config.tls_client_ca.empty();
  if (is_local || (is_encrypted && is_authenticated) || config.allow_insecure) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(fmt::format(
      "{} is beyond loopback, so it needs TLS (--tls-cert, --tls-key) and authentication "
      "(--token-file or --tls-client-ca), or else --allow-insecure",
      config.listen));
}

// What protoc would generate for a service whose methods all were asynchronous streams of bytes.
class RpcServer::RawService final : public grpc::Service {
 public:
  explicit RawService(const google::protobuf::ServiceDescriptor& service) : descriptor(service) {
    for (int i = 0; i < service.method_count(); ++i) {
      paths_.push_back(fmt::format("/{}/{}", service.full_name(), service.method(i)->name()));
      AddMethod(new grpc::internal::RpcServiceMethod(
          paths_.back().c_str(), grpc::internal::RpcMethod::BIDI_STREAMING, nullptr));
      MarkMethodRaw(i);
    }
  }

  using grpc::Service::RequestAsyncBidiStreaming;

  const google::protobuf::ServiceDescriptor& descriptor;

 private:
  std::deque<std::string> paths_;
};

RpcServer::RpcServer(const Config& config, Gate& gate, Watchdog& watchdog, Metrics& metrics)
    : config_(config), gate_(gate), watchdog_(watchdog), metrics_(metrics) {}

RpcServer::~RpcServer() {
  if (server_) server_->Shutdown(std::chrono::system_clock::now() + kFlushTime);
  loop_.reset();  // The operations that the shutdown failed still use the server.
}

absl::StatusOr<std::string> RpcServer::Start(const std::vector<RpcMethod>& methods,
                                             std::shared_ptr<grpc::ServerCredentials> credentials) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Tune(builder);
  grpc::ServerCompletionQueue* queue = loop_.emplace(builder.AddCompletionQueue()).queue();
  const RpcTimeouts timeouts = {.idle = absl::Seconds(config_.idle_timeout),
                                .read = absl::Seconds(config_.read_timeout),
                                .write = absl::Seconds(config_.write_timeout)};
  for (const RpcMethod& method : methods) {
    if (services_.empty() || &services_.back()->descriptor != method.descriptor->service()) {
      services_.push_back(std::make_unique<RawService>(*method.descriptor->service()));
      builder.RegisterService(services_.back().get());
    }
    const auto request_call = [service = services_.back().get(), index = method.descriptor->index(),
                               queue](grpc::ServerContext* context, RawStream* stream, void* tag) {
      service->RequestAsyncBidiStreaming(index, context, stream, queue, queue, tag);
    };
    routes_.push_back({method, request_call, timeouts, *loop_, gate_, watchdog_, metrics_});
  }

  // gRPC wants a host. Given either wildcard, it binds both.
  const std::string& listen = config_.listen;
  const std::string host = listen.starts_with(':') ? "[::]" : listen.substr(0, listen.rfind(':'));
  int port = 0;
  builder.AddListeningPort(host + listen.substr(listen.rfind(':')), std::move(credentials), &port);
  server_ = builder.BuildAndStart();
  if (!server_) {
    return absl::UnavailableError(
        fmt::format("cannot listen on {}: is another program using the port?", listen));
  }
  for (const RpcRoute& route : routes_) {
    for (int i = 0; i < kAcceptsAtOnce; ++i) AcceptCalls(route);
  }
  loop_->Start();
  for (const std::unique_ptr<RawService>& service : services_) {
    server_->GetHealthCheckService()->SetServingStatus(service->descriptor.full_name(), true);
  }
  return fmt::format("{}:{}", host, port);
}

void RpcServer::ReportStopping() { server_->GetHealthCheckService()->Shutdown(); }

}  // namespace typesight
