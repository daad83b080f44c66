#include "client/cli/session/local_transport.h"

namespace typesight {
namespace {

class ServiceTransport final : public Transport {
 public:
  explicit ServiceTransport(Service& service) : service_(service) {}

  absl::Status Send(const v1::PrefetchRequest& in, v1::PrefetchResponse& out) override {
    return service_.Prefetch({}, in, out);
  }
  absl::Status Send(const v1::ResolveRequest& in, v1::ResolveResponse& out) override {
    return service_.Resolve({}, in, out);
  }
  absl::Status Send(const v1::SymbolizeRequest& in, v1::SymbolizeResponse& out) override {
    return service_.Symbolize({}, in, out);
  }
  absl::Status Send(const v1::ExplainRequest& in, v1::ExplainResponse& out) override {
    return service_.Explain({}, in, out);
  }
  absl::Status Send(const v1::ListVariablesRequest& in, v1::ListVariablesResponse& out) override {
    return service_.ListVariables({}, in, out);
  }
  absl::Status Send(const v1::GetTypeRequest& in, v1::GetTypeResponse& out) override {
    return service_.GetType({}, in, out);
  }
  absl::Status Send(const v1::GetStatsRequest& in, v1::GetStatsResponse& out) override {
    return service_.GetStats({}, in, out);
  }
  absl::Status Send(const v1::AnnotateFunctionRequest& in,
                    v1::AnnotateFunctionResponse& out) override {
    return service_.AnnotateFunction({}, in, out);
  }
  absl::Status Send(const v1::FindSymbolsRequest& in, v1::FindSymbolsResponse& out) override {
    return service_.FindSymbols({}, in, out);
  }
  absl::Status Send(const v1::AggregateRequest& in, v1::AggregateResponse& out) override {
    return service_.Aggregate({}, in, out);
  }
  absl::Status Send(const v1::AnnotateProfileRequest& in,
                    v1::AnnotateProfileResponse& out) override {
    return service_.AnnotateProfile({}, in, out);
  }

 private:
  Service& service_;
};

}  // namespace

std::unique_ptr<Transport> LocalTransport(Service& service) {
  return std::make_unique<ServiceTransport>(service);
}

}  // namespace typesight
