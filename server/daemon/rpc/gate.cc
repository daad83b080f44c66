#include "server/daemon/rpc/gate.h"

#include <spdlog/spdlog.h>

#include "core/base/guarded.h"
#include "core/base/utf8.h"

namespace typesight {

absl::Status Gate::Authorize(const grpc::ServerContext& context, Right right) const {
  if (tokens_ == nullptr) return absl::OkStatus();
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return tokens_->Check("", right);
  return tokens_->Check({header->second.data(), header->second.size()}, right);
}

grpc::Status Gate::Run(std::string_view method, Right right, grpc::ServerContext& context,
                       absl::FunctionRef<absl::Status(const Call&)> work) {
  const absl::Time start = absl::Now();
  ++in_flight_;
  absl::Status status =
      is_closed_ ? absl::UnavailableError("the daemon is stopping") : Authorize(context, right);
  if (status.ok()) {
    status = Guarded([&] {
      return work({.deadline = absl::FromChrono(context.deadline()),
                   .cancelled = [&context] { return context.IsCancelled(); }});
    });
  }
  --in_flight_;
  metrics_.CountCall(method, status.code(), absl::Now() - start);
  if (!status.ok()) {
    spdlog::log(absl::IsInternal(status) ? spdlog::level::err : spdlog::level::debug,
                "{} from {}: {}", method, context.peer(), status.ToString());
  }
  return ToGrpc(status);
}

grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  // The message travels in a header, and clients drop a reply whose headers exceed 8 KiB.
  const std::string message(status.message().substr(0, 1000));
  return {static_cast<grpc::StatusCode>(status.code()), Utf8Text(message)};
}

}  // namespace typesight
