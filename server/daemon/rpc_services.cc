#include "server/daemon/rpc_services.h"

#include "typesight/v1/binary_service.grpc.pb.h"
#include "typesight/v1/query_service.grpc.pb.h"

// Defines the unary method `Name` as a call of `target.Name` that needs `right`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TYPESIGHT_FORWARD(Name, target, right)                                                  \
  grpc::Status Name(grpc::ServerContext* context, const v1::Name##Request* request,             \
                    v1::Name##Response* response) override {                                    \
    return gate_.Run(#Name, right, *context,                                                    \
                     [&](const Call& call) { return target.Name(call, *request, *response); }); \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace typesight {
namespace {

class QueryHandlers final : public v1::QueryService::Service {
 public:
  QueryHandlers(Gate& gate, typesight::Service& service, Metrics& metrics)
      : gate_(gate), service_(service), metrics_(metrics) {}

  TYPESIGHT_FORWARD(Symbolize, service_, Right::kQuery)
  TYPESIGHT_FORWARD(Explain, service_, Right::kQuery)
  TYPESIGHT_FORWARD(ListVariables, service_, Right::kQuery)
  TYPESIGHT_FORWARD(GetType, service_, Right::kQuery)
  TYPESIGHT_FORWARD(GetStats, service_, Right::kQuery)
  TYPESIGHT_FORWARD(AnnotateFunction, service_, Right::kQuery)
  TYPESIGHT_FORWARD(FindSymbols, service_, Right::kQuery)

  grpc::Status Resolve(grpc::ServerContext* context, const v1::ResolveRequest* request,
                       v1::ResolveResponse* response) override {
    return ResolveBatch("Resolve", *context, *request, *response);
  }

  // Each batch passes the gate by itself, so that an idle stream does not hold up a stop and a
  // token that is withdrawn ends it.
  grpc::Status ResolveStream(grpc::ServerContext* context,
                             grpc::ServerReaderWriter<v1::ResolveStreamResponse,
                                                      v1::ResolveStreamRequest>* stream) override {
    grpc::Status status = ToGrpc(gate_.Authorize(*context, Right::kQuery));
    while (status.ok()) {
      v1::ResolveStreamRequest request;
      v1::ResolveStreamResponse response;
      if (!stream->Read(&request)) break;
      status = ResolveBatch("ResolveStream", *context, request.batch(), *response.mutable_batch());
      if (status.ok() && !stream->Write(response)) break;
    }
    return status;
  }

 private:
  grpc::Status ResolveBatch(std::string_view method, grpc::ServerContext& context,
                            const v1::ResolveRequest& request, v1::ResolveResponse& response) {
    return gate_.Run(method, Right::kQuery, context, [&](const Call& call) {
      absl::Status status = service_.Resolve(call, request, response);
      metrics_.CountAddresses(response.counts());
      return status;
    });
  }

  Gate& gate_;
  typesight::Service& service_;
  Metrics& metrics_;
};

class BinaryHandlers final : public v1::BinaryService::Service {
 public:
  BinaryHandlers(Gate& gate, typesight::Service& service, Inventory& inventory)
      : gate_(gate), service_(service), inventory_(inventory) {}

  TYPESIGHT_FORWARD(Prefetch, service_, Right::kQuery)
  TYPESIGHT_FORWARD(ListBinaries, inventory_, Right::kQuery)
  TYPESIGHT_FORWARD(FindMissing, inventory_, Right::kUpload)
  TYPESIGHT_FORWARD(Delete, inventory_, Right::kDelete)

  grpc::Status Upload(grpc::ServerContext* context, grpc::ServerReader<v1::UploadRequest>* reader,
                      v1::UploadResponse* response) override {
    const auto read = [&](v1::UploadRequest& next) { return reader->Read(&next); };
    return gate_.Run("Upload", Right::kUpload, *context,
                     [&](const Call& call) { return inventory_.Upload(call, read, *response); });
  }

 private:
  Gate& gate_;
  typesight::Service& service_;
  Inventory& inventory_;
};

}  // namespace

std::unique_ptr<grpc::Service> QueryRpcs(Gate& gate, Service& service, Metrics& metrics) {
  return std::make_unique<QueryHandlers>(gate, service, metrics);
}

std::unique_ptr<grpc::Service> BinaryRpcs(Gate& gate, Service& service, Inventory& inventory) {
  return std::make_unique<BinaryHandlers>(gate, service, inventory);
}

}  // namespace typesight
