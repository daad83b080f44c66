#include "server/daemon/rpc/rpc_services.h"

#include "core/base/status_macros.h"
#include "server/daemon/fleet/retention.h"
#include "server/daemon/fleet/upload.h"

namespace typesight {
namespace {

using google::protobuf::Message;

// Each method has a request type of its own, which so names it.
template <typename Request, typename Response>
RpcMethod MethodOf(Right right, std::function<RpcMethod::Handler()> new_handler) {
  const google::protobuf::ServiceDescriptor& service = *Request::descriptor()->file()->service(0);
  int position = 0;
  while (service.method(position)->input_type() != Request::descriptor()) ++position;
  return {service.method(position), &Request::default_instance(), &Response::default_instance(),
          right, std::move(new_handler)};
}

// A method that has one reply for each request.
template <typename Request, typename Response>
RpcMethod Answering(Right right, auto answer) {
  const auto handle = [answer](const Call& call, const Message* request,
                               Message& reply) -> absl::StatusOr<bool> {
    RETURN_IF_ERROR(
        answer(call, static_cast<const Request&>(*request), static_cast<Response&>(reply)));
    return true;
  };
  return MethodOf<Request, Response>(right, [handle] { return handle; });
}

template <typename Target, typename Request, typename Response>
RpcMethod Forwarding(Right right, Target& target,
                     absl::Status (Target::*method)(const Call&, const Request&, Response&)) {
  return Answering<Request, Response>(right, std::bind_front(method, &target));
}

RpcMethod::Handler NewUploadHandler(Intake& intake) {
  return [upload = std::make_shared<Upload>(intake)](const Call& call, const Message* part,
                                                     Message& reply) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const Upload::Reply made,
                     part != nullptr
                         ? upload->Add(call, static_cast<const v1::UploadRequest&>(*part))
                         : upload->Finish(call));
    if (made) reply.CopyFrom(*made);
    return made.has_value();
  };
}

}  // namespace

std::vector<RpcMethod> RpcMethods(Service& service, Inventory& inventory, Intake& intake,
                                  Store& store, Metrics& metrics) {
  const auto resolve = [&](const Call& call, const v1::ResolveRequest& request,
                           v1::ResolveResponse& response) {
    absl::Status status = service.Resolve(call, request, response);
    metrics.CountAddresses(response.counts());
    return status;
  };
  const auto resolve_batch = [resolve](const Call& call, const v1::ResolveStreamRequest& request,
                                       v1::ResolveStreamResponse& response) {
    return resolve(call, request.batch(), *response.mutable_batch());
  };
  RpcMethod annotate_profile = Forwarding(Right::kQuery, service, &Service::AnnotateProfile);
  annotate_profile.bulk_bytes = 256 << 10;  // It may be compressed.
  return {
      Answering<v1::ResolveRequest, v1::ResolveResponse>(Right::kQuery, resolve),
      Answering<v1::ResolveStreamRequest, v1::ResolveStreamResponse>(Right::kQuery, resolve_batch),
      Forwarding(Right::kQuery, service, &Service::Symbolize),
      Forwarding(Right::kQuery, service, &Service::Explain),
      Forwarding(Right::kQuery, service, &Service::ListVariables),
      Forwarding(Right::kQuery, service, &Service::GetType),
      Forwarding(Right::kQuery, service, &Service::GetStats),
      Forwarding(Right::kQuery, service, &Service::AnnotateFunction),
      Forwarding(Right::kQuery, service, &Service::FindSymbols),
      Forwarding(Right::kQuery, service, &Service::Aggregate),
      annotate_profile,
      Forwarding(Right::kQuery, service, &Service::Prefetch),
      Forwarding(Right::kQuery, inventory, &Inventory::ListBinaries),
      Forwarding(Right::kUpload, inventory, &Inventory::FindMissing),
      MethodOf<v1::UploadRequest, v1::UploadResponse>(
          Right::kUpload, [&intake] { return NewUploadHandler(intake); }),
      Forwarding(Right::kDelete, inventory, &Inventory::Delete),
      Answering<v1::DeleteUnusedRequest, v1::DeleteUnusedResponse>(
          Right::kDelete, std::bind_front(DeleteUnused, std::ref(inventory), std::ref(store))),
  };
}

}  // namespace typesight
