#include "server/daemon/rpc/rpc_server.h"

#include <fmt/format.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <openssl/ssl.h>

#include <algorithm>

#include "core/base/status_macros.h"
#include "proto/limits.h"
#include "server/daemon/config/endpoint.h"

namespace typesight {
namespace {

constexpr unsigned kCertificateReloadSeconds = 1;

// gRPC would start with such files, and then fail every handshake.
absl::Status CheckTlsFiles(const Config& config) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls(SSL_CTX_new(TLS_server_method()),
                                                         SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), config.tls_cert.c_str()) != 1) {
    return absl::InvalidArgumentError(
        fmt::format("--tls-cert {} is not a readable PEM certificate", config.tls_cert));
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), config.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return absl::InvalidArgumentError(fmt::format(
        "--tls-key {} is not the readable, unencrypted PEM key of --tls-cert", config.tls_key));
  }
  if (!config.tls_client_ca.empty() &&
      SSL_CTX_load_verify_file(tls.get(), config.tls_client_ca.c_str()) != 1) {
    return absl::InvalidArgumentError(
        fmt::format("--tls-client-ca {} is not a readable PEM certificate", config.tls_client_ca));
  }
  return absl::OkStatus();
}

std::shared_ptr<grpc::ServerCredentials> ServerCredentialsFor(const Config& config) {
  if (config.tls_cert.empty()) return grpc::InsecureServerCredentials();
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          config.tls_key, config.tls_cert, config.tls_client_ca, kCertificateReloadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!config.tls_client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

void Tune(const Config& config, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  // A call has a thread, and one more must be free to turn the next call away.
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(config.max_calls + 1));
  // With the default of 2, threads would be made and ended all the time.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 16);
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
  if (is_encrypted) RETURN_IF_ERROR(CheckTlsFiles(config));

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

absl::StatusOr<RpcServer> StartRpcServer(const Config& config,
                                         std::span<const std::unique_ptr<grpc::Service>> services) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  Tune(config, builder);
  for (const std::unique_ptr<grpc::Service>& service : services) {
    builder.RegisterService(service.get());
  }
  // gRPC wants a host. Given either wildcard, it binds both.
  const std::string host =
      config.listen.starts_with(':') ? "[::]" : config.listen.substr(0, config.listen.rfind(':'));
  int port = 0;
  builder.AddListeningPort(host + config.listen.substr(config.listen.rfind(':')),
                           ServerCredentialsFor(config), &port);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) {
    return absl::UnavailableError(
        fmt::format("cannot listen on {}: is another program using the port?", config.listen));
  }
  return RpcServer{std::move(server), fmt::format("{}:{}", host, port)};
}

}  // namespace typesight
