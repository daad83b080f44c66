// The calls of ProfileService. Both are built on Resolve.
#include "core/base/status_macros.h"
#include "core/profile/advice/aggregate.h"
#include "proto/answer_rows.h"
#include "server/service/queries/pprof_annotator.h"
#include "server/service/service.h"

namespace typesight {
namespace {

absl::Status CheckColumns(const v1::AggregateRequest::Group& group) {
  for (const int size : {group.weights_size(), group.latencies_size()}) {
    if (size != 0 && size != group.addresses().addresses_size()) {
      return absl::InvalidArgumentError(
          "a group needs one weight and one latency for each address, or none");
    }
  }
  return absl::OkStatus();
}

Cost CostAt(const v1::AggregateRequest::Group& group, int n) {
  return {.samples = 1,
          .weight = group.weights().empty() ? 1 : group.weights(n),
          .latency = group.latencies().empty() ? 0 : group.latencies(n)};
}

}  // namespace

absl::Status Service::Aggregate(const Call& call, const v1::AggregateRequest& request,
                                v1::AggregateResponse& response) {
  v1::ResolveRequest batch;
  batch.set_wait_ms(request.wait_ms());
  for (const v1::AggregateRequest::Group& group : request.groups()) {
    RETURN_IF_ERROR(CheckColumns(group));
    *batch.add_groups() = group.addresses();
  }
  v1::ResolveResponse resolved;
  RETURN_IF_ERROR(Resolve(call, batch, resolved));

  std::vector<Cost> costs(resolved.answers().outcome_size());
  for (int group = 0; group < resolved.groups_size(); ++group) {
    const auto& rows = resolved.groups(group).rows();
    for (int n = 0; n < rows.size(); ++n) costs[rows[n]] += CostAt(request.groups(group), n);
  }
  Aggregator aggregator;
  for (uint32_t row = 0; row < costs.size(); ++row) {
    if (costs[row].samples != 0) aggregator.Add(AnswerAt(resolved.answers(), row), costs[row]);
  }
  response = std::move(aggregator).Finish();
  for (const auto& group : resolved.groups()) *response.add_statuses() = group.status();
  return absl::OkStatus();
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
