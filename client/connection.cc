#include "client/connection.h"

#include <grpcpp/grpcpp.h>

#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "typesight/v1/binary_service.grpc.pb.h"
#include "typesight/v1/profile_service.grpc.pb.h"
#include "typesight/v1/query_service.grpc.pb.h"

namespace typesight {
namespace {

std::shared_ptr<grpc::ChannelCredentials> CredentialsFor(const ConnectionOptions& options) {
  if (!options.tls && options.authority.empty() && options.certificate.empty()) {
    return grpc::InsecureChannelCredentials();
  }
  return grpc::SslCredentials({.pem_root_certs = options.authority,
                               .pem_private_key = options.private_key,
                               .pem_cert_chain = options.certificate});
}

std::shared_ptr<grpc::Channel> OpenChannel(const ConnectionOptions& options) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // By default a daemon that restarts is left alone for up to two minutes.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  return grpc::CreateCustomChannel(options.server, CredentialsFor(options), arguments);
}

// The binary that a request is mainly about, if any.
template <typename Request>
std::string_view BuildIdOf(const Request& request) {
  if constexpr (requires { request.build_id(); }) {
    return request.build_id();
  } else if constexpr (requires { request.groups(0).build_id(); }) {
    return request.groups().empty() ? std::string_view() : request.groups(0).build_id();
  } else if constexpr (requires { request.groups(0).addresses().build_id(); }) {
    return request.groups().empty() ? std::string_view() : request.groups(0).addresses().build_id();
  } else {
    return {};
  }
}

class GrpcTransport final : public Transport {
 public:
  explicit GrpcTransport(Connection connection)
      : connection_(std::move(connection)),
        queries_(connection_.channel()),
        binaries_(connection_.channel()),
        profiles_(connection_.channel()) {}

  absl::Status Send(const v1::PrefetchRequest& in, v1::PrefetchResponse& out) override {
    return Invoke(binaries_, &Binaries::Prefetch, in, out);
  }
  absl::Status Send(const v1::ResolveRequest& in, v1::ResolveResponse& out) override {
    return Invoke(queries_, &Queries::Resolve, in, out);
  }
  absl::Status Send(const v1::SymbolizeRequest& in, v1::SymbolizeResponse& out) override {
    return Invoke(queries_, &Queries::Symbolize, in, out);
  }
  absl::Status Send(const v1::ExplainRequest& in, v1::ExplainResponse& out) override {
    return Invoke(queries_, &Queries::Explain, in, out);
  }
  absl::Status Send(const v1::ListVariablesRequest& in, v1::ListVariablesResponse& out) override {
    return Invoke(queries_, &Queries::ListVariables, in, out);
  }
  absl::Status Send(const v1::GetTypeRequest& in, v1::GetTypeResponse& out) override {
    return Invoke(queries_, &Queries::GetType, in, out);
  }
  absl::Status Send(const v1::GetStatsRequest& in, v1::GetStatsResponse& out) override {
    return Invoke(queries_, &Queries::GetStats, in, out);
  }
  absl::Status Send(const v1::AnnotateFunctionRequest& in,
                    v1::AnnotateFunctionResponse& out) override {
    return Invoke(queries_, &Queries::AnnotateFunction, in, out);
  }
  absl::Status Send(const v1::FindSymbolsRequest& in, v1::FindSymbolsResponse& out) override {
    return Invoke(queries_, &Queries::FindSymbols, in, out);
  }
  absl::Status Send(const v1::AggregateRequest& in, v1::AggregateResponse& out) override {
    return Invoke(profiles_, &Profiles::Aggregate, in, out);
  }
  absl::Status Send(const v1::AnnotateProfileRequest& in,
                    v1::AnnotateProfileResponse& out) override {
    return Invoke(profiles_, &Profiles::AnnotateProfile, in, out);
  }

 private:
  using Queries = v1::QueryService::Stub;
  using Binaries = v1::BinaryService::Stub;
  using Profiles = v1::ProfileService::Stub;

  absl::Status Invoke(auto& stub, auto method, const auto& request, auto& response) const {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + connection_.call_timeout());
    connection_.AddHeaders(BuildIdOf(request), context);
    return connection_.Translate((stub.*method)(&context, request, &response));
  }

  Connection connection_;
  Queries queries_;
  Binaries binaries_;
  Profiles profiles_;
};

}  // namespace

Connection::Connection(ConnectionOptions options)
    : options_(std::move(options)), channel_(OpenChannel(options_)) {}

void Connection::AddHeaders(std::string_view build_id, grpc::ClientContext& context) const {
  if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
  if (const size_t length = build_id.find_last_not_of('\0') + 1; length > 0) {
    context.AddMetadata(kBuildIdHeader,
                        absl::BytesToHexString(std::string(build_id.substr(0, length))));
  }
}

absl::Status Connection::Translate(const grpc::Status& status) const {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code == absl::StatusCode::kUnavailable && channel_->GetState(false) != GRPC_CHANNEL_READY) {
    return {code, absl::StrCat("cannot reach a daemon at ", options_.server, ": ",
                               status.error_message())};
  }
  return {code, status.error_message()};
}

std::unique_ptr<Transport> RemoteTransport(Connection connection) {
  return std::make_unique<GrpcTransport>(std::move(connection));
}

}  // namespace typesight
