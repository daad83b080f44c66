#pragma once

#include "absl/status/status.h"
#include "typesight/v1/binary_service.pb.h"
#include "typesight/v1/profile_service.pb.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

// Carries one attempt at one call of typesight.v1. Implementations are thread-safe.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual absl::Status Send(const v1::PrefetchRequest&, v1::PrefetchResponse&) = 0;
  virtual absl::Status Send(const v1::ResolveRequest&, v1::ResolveResponse&) = 0;
  virtual absl::Status Send(const v1::SymbolizeRequest&, v1::SymbolizeResponse&) = 0;
  virtual absl::Status Send(const v1::ExplainRequest&, v1::ExplainResponse&) = 0;
  virtual absl::Status Send(const v1::ListVariablesRequest&, v1::ListVariablesResponse&) = 0;
  virtual absl::Status Send(const v1::GetTypeRequest&, v1::GetTypeResponse&) = 0;
  virtual absl::Status Send(const v1::GetStatsRequest&, v1::GetStatsResponse&) = 0;
  virtual absl::Status Send(const v1::AnnotateFunctionRequest&, v1::AnnotateFunctionResponse&) = 0;
  virtual absl::Status Send(const v1::FindSymbolsRequest&, v1::FindSymbolsResponse&) = 0;
  virtual absl::Status Send(const v1::AggregateRequest&, v1::AggregateResponse&) = 0;
  virtual absl::Status Send(const v1::AnnotateProfileRequest&, v1::AnnotateProfileResponse&) = 0;
};

}  // namespace typesight
