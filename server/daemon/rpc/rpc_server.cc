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
  explicit RawService(const google::protobuf::ServiceDescriptor& service) {
    for (int i = 0; i < service.method_count(); ++i) {
      paths_.push_back(fmt::format("/{}/{}", service.full_name(), service.method(i)->name()));
      AddMethod(new grpc::internal::RpcServiceMethod(
          paths_.back().c_str(), grpc::internal::RpcMethod::BIDI_STREAMING, nullptr));
      MarkMethodRaw(i);
    }
  }

  CallRequester RequesterOf(const google::protobuf::MethodDescriptor& method,
                            grpc::ServerCompletionQueue* queue) {
    return [this, index = method.index(), queue](grpc::ServerContext* context, RawStream* stream,
                                                 void* tag) {
      RequestAsyncBidiStreaming(index, context, stream, queue, queue, tag);
    };
  }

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
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Tune(builder);
  grpc::ServerCompletionQueue* queue = loop_.emplace(builder.AddCompletionQueue()).queue();
  const RpcTimeouts timeouts = {.idle = absl::Seconds(config_.idle_timeout),
                                .read = absl::Seconds(config_.read_timeout),
                                .write = absl::Seconds(config_.write_timeout)};
  const auto add_service = [&](const google::protobuf::ServiceDescriptor& service) {
    builder.RegisterService(services_.emplace_back(std::make_unique<RawService>(service)).get());
  };
  absl::flat_hash_set<std::string> names;
  for (const RpcMethod& method : methods) {
    const google::protobuf::ServiceDescriptor& service = *method.descriptor->service();
    if (names.insert(service.full_name()).second) add_service(service);
    routes_.push_back({method, services_.back()->RequesterOf(*method.descriptor, queue), timeouts,
                       *loop_, gate_, watchdog_, metrics_});
  }
  health_.emplace(std::move(names), watchdog_, timeouts.read);
  add_service(Health::descriptor());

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
  for (int i = 0; i < Health::descriptor().method_count(); ++i) {
    const google::protobuf::MethodDescriptor& method = *Health::descriptor().method(i);
    health_->Accept(method, services_.back()->RequesterOf(method, queue));
  }
  loop_->Start();
  return fmt::format("{}:{}", host, port);
}

void RpcServer::ReportStopping() { health_->ReportStopping(); }

}  // namespace typesight
