// The queries about many addresses in many binaries. Each fills in an empty response.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "server/service/catalog/call.h"
#include "server/service/catalog/catalog.h"
#include "typesight/v1/profile_service.pb.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the group is part of a request.
inline const v1::AddressGroup& AddressesOf(const v1::AddressGroup& group) { return group; }
inline const v1::AddressGroup& AddressesOf(const v1::AggregateRequest::Group& group) {
  return group.addresses();
}

bool WantsOwners(const auto& request) { return request.owners() || !request.callers().empty(); }

// There is one lookup for each of the request's groups, and then for each of its callers'.

absl::Status ResolveGroups(const Call& call, const v1::ResolveRequest& request,
                           std::span<const Lookup> lookups, v1::ResolveResponse& response);

absl::Status SymbolizeGroups(const Call& call, const v1::SymbolizeRequest& request,
                             std::span<const Lookup> lookups, v1::SymbolizeResponse& response);
// A group's weights and latencies must be none, or one for each address.
absl::Status AggregateGroups(const Call& call, const v1::AggregateRequest& request,
                             std::span<const Lookup> lookups, v1::AggregateResponse& response);

}  // namespace typesight
