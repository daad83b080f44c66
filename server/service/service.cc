#include "server/service/service.h"

#include "absl/container/inlined_vector.h"
#include "core/base/guarded.h"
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

// Runs `answer`, and throws its result away if one of the indexes changed under it.
absl::Status ReadIndexes(std::span<const Lookup> lookups,
                         absl::FunctionRef<absl::Status()> answer) {
  absl::Status status = Guarded(answer);
  const auto was_altered = [](const Lookup& each) {
    return each.index && each.index->WasAltered();
  };
  if (std::ranges::none_of(lookups, was_altered)) return status;
  return absl::UnavailableError("an index was cut or written to during the call: ask again");
}

template <typename Request>
absl::Status WithIndex(Catalog& catalog, const Call& call, const Request& request,
                       absl::FunctionRef<absl::Status(const LoadedIndex&)> answer) {
  ASSIGN_OR_RETURN(const Lookup lookup, LookUp(catalog, call, request));
  RETURN_IF_ERROR(lookup.error);
  return ReadIndexes({&lookup, 1}, [&] { return answer(*lookup.index); });
}

template <typename Request>
absl::Status WithLocator(Catalog& catalog, const Call& call, const Request& request,
                         absl::FunctionRef<absl::Status(const Locator&)> answer) {
  return WithIndex(catalog, call, request, [&](const LoadedIndex& binary) -> absl::Status {
    ASSIGN_OR_RETURN(const Locator locator, Locator::For(binary, request.form()));
    return answer(locator);
  });
}

// About how much memory a batch takes, with its reply in both forms. Each address has a row number,
// and each distinct one a row, of which an index can only give so many.
struct BatchCost {
  uint64_t per_address = 0;
  uint64_t per_row = 0;
  uint64_t index_bytes_per_row = 1;
};
constexpr BatchCost kCostOfAnswers = {
    .per_address = 16, .per_row = 256, .index_bytes_per_row = 128};
constexpr BatchCost kCostOfFrames = {.per_address = 24, .per_row = 256, .index_bytes_per_row = 16};
constexpr BatchCost kCostOfOwners = {.per_address = 4, .per_row = 256, .index_bytes_per_row = 64};
constexpr BatchCost kCostOfHoldings = {.per_row = 1024, .index_bytes_per_row = 128};
constexpr BatchCost kCostOfCallers = {.per_address = 24};
constexpr BatchCost kCostOfFrameRules = {.per_address = 80};
constexpr uint64_t kCostOfGroup = 1024;

// Calls `answer` with one lookup for each group, and then for each group of callers. `Request` is
// any of those about many binaries.
template <typename Request>
absl::Status WithGroups(Catalog& catalog, const Call& call, const Request& request,
                        std::span<const BatchCost> costs,
                        absl::FunctionRef<absl::Status(std::span<const Lookup>)> answer) {
  std::vector<const v1::AddressGroup*> groups;
  for (const auto& group : request.groups()) groups.push_back(&AddressesOf(group));
  if constexpr (requires { request.callers(); }) {
    for (const v1::AddressGroup& group : request.callers()) groups.push_back(&group);
  }
  RETURN_IF_ERROR(CheckCount(groups.size(), kMaxBatchGroups, "groups"));
  std::vector<BuildId> ids;
  size_t addresses = 0;
  for (const v1::AddressGroup* group : groups) {
    ASSIGN_OR_RETURN(ids.emplace_back(), CheckBuildId(group->build_id()));
    addresses += group->addresses_size();
  }
  RETURN_IF_ERROR(CheckCount(addresses, kMaxBatchAddresses, "addresses"));
  RETURN_IF_ERROR(call.Reserve(ids.size() * kCostOfGroup));
  const auto lookups = catalog.Find(ids, absl::Milliseconds(request.wait_ms()), call);

  uint64_t bytes = 0;
  for (size_t i = 0; i < lookups.size(); ++i) {
    const uint64_t count = groups[i]->addresses_size();
    const uint64_t index_bytes = lookups[i].index ? lookups[i].index->memory_size() : 0;
    for (const BatchCost& cost :
         std::cmp_less(i, request.groups_size()) ? costs : std::span(&kCostOfCallers, 1)) {
      bytes += count * cost.per_address +
               std::min(count, index_bytes / cost.index_bytes_per_row) * cost.per_row;
    }
  }
  RETURN_IF_ERROR(call.Reserve(bytes));
  return ReadIndexes(lookups, [&] { return answer(lookups); });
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
  absl::InlinedVector<BatchCost, 4> costs = {kCostOfAnswers};
  if (request.frames()) costs.push_back(kCostOfFrames);
  if (WantsOwners(request) || request.holdings()) costs.push_back(kCostOfOwners);
  if (request.holdings()) costs.push_back(kCostOfHoldings);
  return WithGroups(*catalog_, call, request, costs,
                    [&](auto lookups) { return ResolveGroups(call, request, lookups, response); });
}

absl::Status Service::Symbolize(const Call& call, const v1::SymbolizeRequest& request,
                                v1::SymbolizeResponse& response) {
  const std::array costs = {kCostOfFrames, request.frame_rules() ? kCostOfFrameRules : BatchCost()};
  return WithGroups(*catalog_, call, request, costs, [&](auto lookups) {
    return SymbolizeGroups(call, request, lookups, response);
  });
}

absl::Status Service::Explain(const Call& call, const v1::ExplainRequest& request,
                              v1::ExplainResponse& response) {
  RETURN_IF_ERROR(CheckMeansAccess(request.form()));
  return WithLocator(*catalog_, call, request, [&](const Locator& locator) {
    ExplainAddress(locator, request.address(), response);
    return absl::OkStatus();
  });
}

absl::Status Service::ListVariables(const Call& call, const v1::ListVariablesRequest& request,
                                    v1::ListVariablesResponse& response) {
  return WithLocator(*catalog_, call, request, [&](const Locator& locator) {
    const Locator::Place place = locator.Locate(request.address());
    response.set_outcome(place.outcome);
    return place.address ? ListVariablesAt(locator.binary(), *place.address, response)
                         : absl::OkStatus();
  });
}

absl::Status Service::GetType(const Call& call, const v1::GetTypeRequest& request,
                              v1::GetTypeResponse& response) {
  return WithIndex(*catalog_, call, request, [&](const LoadedIndex& binary) {
    return DescribeType(binary, request.name(), response);
  });
}

absl::Status Service::GetStats(const Call& call, const v1::GetStatsRequest& request,
                               v1::GetStatsResponse& response) {
  RETURN_IF_ERROR(CheckCount(request.addresses_size(), kMaxBatchAddresses, "addresses"));
  RETURN_IF_ERROR(call.Reserve(request.addresses_size() * kCostOfAnswers.per_address));
  return WithIndex(*catalog_, call, request, [&](const LoadedIndex& binary) -> absl::Status {
    MeasureBinary(binary, response);
    if (request.addresses().empty()) {
      CountAccesses(binary, *response.mutable_counts());
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(CheckMeansAccess(request.form()));
    ASSIGN_OR_RETURN(const Locator locator, Locator::For(binary, request.form()));
    CountAddresses(locator, SpanOf(request.addresses()), *response.mutable_counts());
    return absl::OkStatus();
  });
}

absl::Status Service::AnnotateFunction(const Call& call, const v1::AnnotateFunctionRequest& request,
                                       v1::AnnotateFunctionResponse& response) {
  return WithLocator(*catalog_, call, request, [&](const Locator& locator) {
    const std::optional<Address> address = locator.Locate(request.address()).address;
    if (!address) return absl::NotFoundError("the address is not in the binary");
    return AnnotateFunctionAt(locator.binary(), *address, response);
  });
}

absl::Status Service::FindSymbols(const Call& call, const v1::FindSymbolsRequest& request,
                                  v1::FindSymbolsResponse& response) {
  constexpr uint64_t kCostOfName = 192;
  RETURN_IF_ERROR(CheckCount(request.names_size(), kMaxBatchNames, "names"));
  RETURN_IF_ERROR(call.Reserve(request.names_size() * kCostOfName));
  return WithLocator(*catalog_, call, request, [&](const Locator& locator) {
    return FindNamedSymbols(locator, request, response);
  });
}

absl::Status Service::Aggregate(const Call& call, const v1::AggregateRequest& request,
                                v1::AggregateResponse& response) {
  for (const auto& group : request.groups()) RETURN_IF_ERROR(CheckColumns(group));
  const std::array costs = {kCostOfAnswers, WantsOwners(request) ? kCostOfOwners : BatchCost()};
  return WithGroups(*catalog_, call, request, costs, [&](auto lookups) {
    return AggregateGroups(call, request, lookups, response);
  });
}

absl::Status Service::AnnotateProfile(const Call& call, const v1::AnnotateProfileRequest& request,
                                      v1::AnnotateProfileResponse& response) {
  const auto resolve = [&](const v1::ResolveRequest& batch, v1::ResolveResponse& resolved) {
    RETURN_IF_ERROR(call.Check());
    return Resolve(call, batch, resolved);
  };
  std::vector<Lookup> lookups;
  const auto find_index = [&](const BuildId& id) {
    return lookups.emplace_back(std::move(catalog_->Find({&id, 1}, {}, call).front())).index.get();
  };
  RETURN_IF_ERROR(
      Guarded([&] { return AnnotatePprof(request, resolve, find_index, response, call); }));
  return ReadIndexes(lookups, [] { return absl::OkStatus(); });
}

}  // namespace typesight
