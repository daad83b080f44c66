#include "server/daemon/rpc/rpc_services.h"

#include "typesight/v1/binary_service.grpc.pb.h"
#include "typesight/v1/profile_service.grpc.pb.h"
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

// Holds one request and its reply, which may have tens of thousands of parts.
class CallArena {
 public:
  template <typename Message>
  Message& New() {
    return *google::protobuf::Arena::CreateMessage<Message>(&arena_);
  }

 private:
  static google::protobuf::ArenaOptions Options() {
    google::protobuf::ArenaOptions options;
    options.start_block_size = 4 << 10;
    options.max_block_size = 256 << 10;
    return options;
  }

  google::protobuf::Arena arena_{Options()};
};

template <typename Request, typename Response>
grpc::Status AnswerOnce(grpc::ServerUnaryStreamer<Request, Response>& stream, auto answer) {
  CallArena arena;
  auto& request = arena.New<Request>();
  auto& response = arena.New<Response>();
  if (!stream.Read(&request)) return {grpc::INVALID_ARGUMENT, "the request cannot be read"};
  grpc::Status status = answer(request, response);
  if (status.ok()) stream.WriteLast(response, {});
  return status;
}

// Batches are served as streams of one, which lets them choose where their messages live.
using QueryBase = v1::QueryService::WithStreamedUnaryMethod_Resolve<
    v1::QueryService::WithStreamedUnaryMethod_Symbolize<v1::QueryService::Service>>;

class QueryHandlers final : public QueryBase {
 public:
  QueryHandlers(Gate& gate, typesight::Service& service, Metrics& metrics)
      : gate_(gate), service_(service), metrics_(metrics) {}

  TYPESIGHT_FORWARD(Explain, service_, Right::kQuery)
  TYPESIGHT_FORWARD(ListVariables, service_, Right::kQuery)
  TYPESIGHT_FORWARD(GetType, service_, Right::kQuery)
  TYPESIGHT_FORWARD(GetStats, service_, Right::kQuery)
  TYPESIGHT_FORWARD(AnnotateFunction, service_, Right::kQuery)
  TYPESIGHT_FORWARD(FindSymbols, service_, Right::kQuery)

  grpc::Status StreamedResolve(
      grpc::ServerContext* context,
      grpc::ServerUnaryStreamer<v1::ResolveRequest, v1::ResolveResponse>* stream) override {
    return AnswerOnce(*stream, [&](const auto& request, auto& response) {
      return ResolveBatch("Resolve", *context, request, response);
    });
  }

  grpc::Status StreamedSymbolize(
      grpc::ServerContext* context,
      grpc::ServerUnaryStreamer<v1::SymbolizeRequest, v1::SymbolizeResponse>* stream) override {
    return AnswerOnce(*stream, [&](const auto& request, auto& response) {
      return gate_.Run("Symbolize", Right::kQuery, *context, [&](const Call& call) {
        return service_.Symbolize(call, request, response);
      });
    });
  }

  // Each batch passes the gate by itself, so that an idle stream does not hold up a stop and a
  // token that is withdrawn ends it.
  grpc::Status ResolveStream(grpc::ServerContext* context,
                             grpc::ServerReaderWriter<v1::ResolveStreamResponse,
                                                      v1::ResolveStreamRequest>* stream) override {
    grpc::Status status = ToGrpc(gate_.Authorize(*context, Right::kQuery));
    while (status.ok()) {
      CallArena arena;
      auto& request = arena.New<v1::ResolveStreamRequest>();
      auto& response = arena.New<v1::ResolveStreamResponse>();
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

class ProfileHandlers final : public v1::ProfileService::Service {
 public:
  ProfileHandlers(Gate& gate, typesight::Service& service) : gate_(gate), service_(service) {}

  TYPESIGHT_FORWARD(Aggregate, service_, Right::kQuery)
  TYPESIGHT_FORWARD(AnnotateProfile, service_, Right::kQuery)

 private:
  Gate& gate_;
  typesight::Service& service_;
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

std::unique_ptr<grpc::Service> ProfileRpcs(Gate& gate, Service& service) {
  return std::make_unique<ProfileHandlers>(gate, service);
}

std::unique_ptr<grpc::Service> BinaryRpcs(Gate& gate, Service& service, Inventory& inventory) {
  return std::make_unique<BinaryHandlers>(gate, service, inventory);
}

}  // namespace typesight
