#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/status.h"
#include "core/base/build_id.h"
#include "core/elf/binary_files.h"
#include "server/service/catalog/call.h"
#include "typesight/v1/binary_service.pb.h"
#include "typesight/v1/profile_service.pb.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

class Catalog;
class LocalLoader;

// The queries of typesight.v1, without a transport: the daemon's gRPC layer calls them, and so
// does the command line when it has no server. proto/ documents each one. Thread-safe.
class Service {
 public:
  // A service that indexes in this process, on all cores, and keeps indexes under `cache_dir`. It
  // knows the binaries that are registered with it and those that are indexed there already.
  static std::unique_ptr<Service> Local(const std::filesystem::path& cache_dir);

  explicit Service(std::shared_ptr<Catalog> catalog) : catalog_(std::move(catalog)) {}

  // Makes `files` the files of `id` in a local service. No RPC can: a client may not name a path.
  void Register(const BuildId& id, const BinaryFiles& files);

  // Each of these fills in an empty response.
  absl::Status Prefetch(const Call& call, const v1::PrefetchRequest& request,
                        v1::PrefetchResponse& response);
  absl::Status Resolve(const Call& call, const v1::ResolveRequest& request,
                       v1::ResolveResponse& response);
  absl::Status Symbolize(const Call& call, const v1::SymbolizeRequest& request,
                         v1::SymbolizeResponse& response);
  absl::Status Explain(const Call& call, const v1::ExplainRequest& request,
                       v1::ExplainResponse& response);
  absl::Status ListVariables(const Call& call, const v1::ListVariablesRequest& request,
                             v1::ListVariablesResponse& response);
  absl::Status GetType(const Call& call, const v1::GetTypeRequest& request,
                       v1::GetTypeResponse& response);
  absl::Status GetStats(const Call& call, const v1::GetStatsRequest& request,
                        v1::GetStatsResponse& response);
  absl::Status AnnotateFunction(const Call& call, const v1::AnnotateFunctionRequest& request,
                                v1::AnnotateFunctionResponse& response);
  absl::Status FindSymbols(const Call& call, const v1::FindSymbolsRequest& request,
                           v1::FindSymbolsResponse& response);
  absl::Status Aggregate(const Call& call, const v1::AggregateRequest& request,
                         v1::AggregateResponse& response);
  absl::Status AnnotateProfile(const Call& call, const v1::AnnotateProfileRequest& request,
                               v1::AnnotateProfileResponse& response);

 private:
  std::shared_ptr<Catalog> catalog_;
  LocalLoader* local_loader_ = nullptr;  // The catalog's, in a local service.
};

}  // namespace typesight
