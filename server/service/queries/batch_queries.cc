#include "server/service/queries/batch_queries.h"

#include "core/base/status_macros.h"
#include "server/service/queries/frame_table.h"
#include "server/service/queries/locator.h"
#include "server/service/queries/reply_table.h"

namespace typesight {
namespace {

using Rows = google::protobuf::RepeatedField<uint32_t>;

// Hands out a call's addresses in parts that take some milliseconds, and stops if it is cancelled.
class Pacer {
 public:
  explicit Pacer(const Call& call) : call_(call) {}

  absl::Status ForEachPart(const v1::AddressGroup& group,
                           absl::FunctionRef<absl::Status(std::span<const uint64_t>)> answer) {
    constexpr size_t kAddressesBetweenChecks = 100'000;
    for (std::span rest = SpanOf(group.addresses()); !rest.empty();) {
      const std::span part = rest.first(std::min(rest.size(), kAddressesBetweenChecks));
      rest = rest.subspan(part.size());
      RETURN_IF_ERROR(answer(part));
      unchecked_ += part.size();
      if (unchecked_ < kAddressesBetweenChecks) continue;
      RETURN_IF_ERROR(call_.Check());
      unchecked_ = 0;
    }
    return absl::OkStatus();
  }

 private:
  const Call& call_;
  size_t unchecked_ = 0;
};

v1::Outcome WhyRefused(const Lookup& lookup) {
  return lookup.status.state() == v1::BINARY_STATE_PENDING ? v1::OUTCOME_PENDING
                                                           : v1::OUTCOME_UNKNOWN_BINARY;
}

absl::Status AddAnswers(const v1::AddressGroup& group, const Lookup& lookup, Pacer& pacer,
                        ReplyTable& table, Rows& rows) {
  RETURN_IF_ERROR(CheckMeansAccess(group.form()));
  if (!lookup.index) {
    table.Refuse(WhyRefused(lookup), group.addresses_size(), rows);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(*lookup.index, group.form()));
  return pacer.ForEachPart(group, [&](std::span<const uint64_t> part) {
    table.Resolve(locator, part, rows);
    return absl::OkStatus();
  });
}

absl::Status AddFrames(const v1::AddressGroup& group, const Lookup& lookup, Pacer& pacer,
                       FrameTableBuilder& table, Rows& rows) {
  if (!lookup.index) {
    rows.Resize(group.addresses_size(), table.RowOf(WhyRefused(lookup)));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(*lookup.index, group.form()));
  rows.Reserve(group.addresses_size());
  return pacer.ForEachPart(
      group, [&](std::span<const uint64_t> part) { return table.Symbolize(locator, part, rows); });
}

}  // namespace

absl::Status ResolveGroups(const Call& call, const v1::ResolveRequest& request,
                           std::span<const Lookup> lookups, v1::ResolveResponse& response) {
  Pacer pacer(call);
  ReplyTable answers(*response.mutable_answers());
  std::optional<FrameTableBuilder> frames;
  if (request.frames()) frames.emplace(*response.mutable_frames(), !request.skip_demangling());
  for (size_t i = 0; i < lookups.size(); ++i) {
    v1::ResolveResponse::Group& group = *response.add_groups();
    *group.mutable_status() = lookups[i].status;
    RETURN_IF_ERROR(
        AddAnswers(request.groups(i), lookups[i], pacer, answers, *group.mutable_rows()));
    if (!frames) continue;
    RETURN_IF_ERROR(
        AddFrames(request.groups(i), lookups[i], pacer, *frames, *group.mutable_frame_rows()));
  }
  answers.WriteCounts(*response.mutable_counts());
  return absl::OkStatus();
}

absl::Status SymbolizeGroups(const Call& call, const v1::SymbolizeRequest& request,
                             std::span<const Lookup> lookups, v1::SymbolizeResponse& response) {
  Pacer pacer(call);
  FrameTableBuilder frames(*response.mutable_frames(), !request.skip_demangling());
  for (size_t i = 0; i < lookups.size(); ++i) {
    v1::SymbolizeResponse::Group& group = *response.add_groups();
    *group.mutable_status() = lookups[i].status;
    RETURN_IF_ERROR(AddFrames(request.groups(i), lookups[i], pacer, frames, *group.mutable_rows()));
  }
  return absl::OkStatus();
}

}  // namespace typesight
