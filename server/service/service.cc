#include "server/service/service.h"

#include "core/base/status_macros.h"
#include "server/service/catalog/catalog.h"
#include "server/service/catalog/local_loader.h"
#include "server/service/queries/batch_queries.h"
#include "server/service/queries/binary_queries.h"
#include "server/service/queries/code_queries.h"
#include "server/service/queries/pprof_annotator.h"
#include "server/service/queries/request_checks.h"
#include "server/service/queries/type_queries.h"

namespace typesight {
namespace {

// `Request` is any of those that are about one binary.
template <typename Request>
absl::StatusOr<Lookup> LookUp(Catalog& catalog, const Call& call, const Request& request) {
  ASSIGN_OR_RETURN(const BuildId id, CheckBuildId(request.build_id()));
  return std::move(catalog.Find({&id, 1}, absl::Milliseconds(request.wait_ms()), call).front());
}

template <typename Request>
absl::StatusOr<IndexPtr> ReadyIndex(Catalog& catalog, const Call& call, const Request& request) {
  ASSIGN_OR_RETURN(Lookup lookup, LookUp(catalog, call, request));
  RETURN_IF_ERROR(lookup.error);
  return std::move(lookup.index);
}

const v1::AddressGroup& AddressesOf(const v1::AddressGroup& group) { return group; }
const v1::AddressGroup& AddressesOf(const v1::AggregateRequest::Group& group) {
  return group.addresses();
}

// One lookup for each group. `Request` is any of those that are about many binaries.
template <typename Request>
absl::StatusOr<std::vector<Lookup>> LookUpGroups(Catalog& catalog, const Call& call,
                                                 const Request& request) {
  RETURN_IF_ERROR(CheckCount(request.groups_size(), kMaxBatchGroups, "groups"));
  std::vector<BuildId> ids;
  size_t addresses = 0;
  for (const auto& group : request.groups()) {
    ASSIGN_OR_RETURN(ids.emplace_back(), CheckBuildId(AddressesOf(group).build_id()));
    addresses += AddressesOf(group).addresses_size();
  }
  RETURN_IF_ERROR(CheckCount(addresses, kMaxBatchAddresses, "addresses"));
  return catalog.Find(ids, absl::Milliseconds(request.wait_ms()), call);
}

absl::Status CheckColumns(const v1::AggregateRequest::Group& group) {
  for (const int size : {group.weights_size(), group.latencies_size()}) {
    if (size != 0 && size != group.addresses().addresses_size()) {
      return absl::InvalidArgumentError(
          "a group needs one weight and one latency for each address, or none");
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::unique_ptr<Service> Service::Local(const std::filesystem::path& cache_dir) {
  auto loader = std::make_unique<LocalLoader>(cache_dir);
  LocalLoader* local_loader = loader.get();
  auto service =
      std::make_unique<Service>(std::make_shared<Catalog>(std::move(loader), CatalogOptions()));
  service->local_loader_ = local_loader;
  return service;
}

void Service::Register(const BuildId& id, const BinaryFiles& files) {
  if (local_loader_ && local_loader_->Register(id, files)) catalog_->Invalidate(id);
}

absl::Status Service::Prefetch(const Call& call, const v1::PrefetchRequest& request,
                               v1::PrefetchResponse& response) {
  ASSIGN_OR_RETURN(Lookup lookup, LookUp(*catalog_, call, request));
  if (absl::IsResourceExhausted(lookup.error)) return lookup.error;
  *response.mutable_status() = std::move(lookup.status);
  return absl::OkStatus();
}

absl::Status Service::Resolve(const Call& call, const v1::ResolveRequest& request,
                              v1::ResolveResponse& response) {
  ASSIGN_OR_RETURN(const auto lookups, LookUpGroups(*catalog_, call, request));
  return ResolveGroups(call, request, lookups, response);
}

absl::Status Service::Symbolize(const Call& call, const v1::SymbolizeRequest& request,
                                v1::SymbolizeResponse& response) {
  ASSIGN_OR_RETURN(const auto lookups, LookUpGroups(*catalog_, call, request));
  return SymbolizeGroups(call, request, lookups, response);
}

absl::Status Service::Explain(const Call& call, const v1::ExplainRequest& request,
                              v1::ExplainResponse& response) {
  ASSIGN_OR_RETURN(const IndexPtr binary, ReadyIndex(*catalog_, call, request));
  RETURN_IF_ERROR(CheckMeansAccess(request.form()));
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(*binary, request.form()));
  ExplainAddress(locator, request.address(), response);
  return absl::OkStatus();
}

absl::Status Service::ListVariables(const Call& call, const v1::ListVariablesRequest& request,
                                    v1::ListVariablesResponse& response) {
  ASSIGN_OR_RETURN(const IndexPtr binary, ReadyIndex(*catalog_, call, request));
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(*binary, request.form()));
  const Locator::Place place = locator.Locate(request.address());
  response.set_outcome(place.outcome);
  return place.address ? ListVariablesAt(*binary, *place.address, response) : absl::OkStatus();
}

absl::Status Service::GetType(const Call& call, const v1::GetTypeRequest& request,
                              v1::GetTypeResponse& response) {
  ASSIGN_OR_RETURN(const IndexPtr binary, ReadyIndex(*catalog_, call, request));
  return DescribeType(*binary, request.name(), response);
}

absl::Status Service::GetStats(const Call& call, const v1::GetStatsRequest& request,
                               v1::GetStatsResponse& response) {
  RETURN_IF_ERROR(CheckCount(request.addresses_size(), kMaxBatchAddresses, "addresses"));
  ASSIGN_OR_RETURN(const IndexPtr binary, ReadyIndex(*catalog_, call, request));
  MeasureBinary(*binary, response);
  if (request.addresses().empty()) {
    CountAccesses(*binary, *response.mutable_counts());
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(CheckMeansAccess(request.form()));
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(*binary, request.form()));
  CountAddresses(locator, SpanOf(request.addresses()), *response.mutable_counts());
  return absl::OkStatus();
}

absl::Status Service::AnnotateFunction(const Call& call, const v1::AnnotateFunctionRequest& request,
                                       v1::AnnotateFunctionResponse& response) {
  ASSIGN_OR_RETURN(const IndexPtr binary, ReadyIndex(*catalog_, call, request));
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(*binary, request.form()));
  const std::optional<Address> address = locator.Locate(request.address()).address;
  if (!address) return absl::NotFoundError("the address is not in the binary");
  return AnnotateFunctionAt(*binary, *address, response);
}

absl::Status Service::FindSymbols(const Call& call, const v1::FindSymbolsRequest& request,
                                  v1::FindSymbolsResponse& response) {
  RETURN_IF_ERROR(CheckCount(request.names_size(), kMaxBatchNames, "names"));
  ASSIGN_OR_RETURN(const IndexPtr binary, ReadyIndex(*catalog_, call, request));
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(*binary, request.form()));
  return FindNamedSymbols(locator, request, response);
}

absl::Status Service::Aggregate(const Call& call, const v1::AggregateRequest& request,
                                v1::AggregateResponse& response) {
  for (const auto& group : request.groups()) RETURN_IF_ERROR(CheckColumns(group));
  ASSIGN_OR_RETURN(const auto lookups, LookUpGroups(*catalog_, call, request));
  return AggregateGroups(call, request, lookups, response);
}

absl::Status Service::AnnotateProfile(const Call& call, const v1::AnnotateProfileRequest& request,
                                      v1::AnnotateProfileResponse& response) {
  const auto resolve = [&](const v1::ResolveRequest& batch, v1::ResolveResponse& resolved) {
    RETURN_IF_ERROR(call.Check());
    return Resolve(call, batch, resolved);
  };
  return AnnotatePprof(request, resolve, response);
}

}  // namespace typesight
