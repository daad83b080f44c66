#include "server/service/queries/batch_queries.h"

#include <map>

#include "core/arch/abi.h"
#include "core/base/status_macros.h"
#include "core/profile/advice/aggregate.h"
#include "server/service/queries/callers.h"
#include "server/service/queries/frame_table.h"
#include "server/service/queries/locator.h"
#include "server/service/queries/owner_columns.h"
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

v1::Cpu CpuOf(const LoadedIndex& binary) {
  static_assert(Raw(Cpu::kPpc64le) == int{v1::Cpu_MAX});
  return static_cast<v1::Cpu>(binary.program().image.traits().cpu);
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

absl::Status AddOwners(const v1::AddressGroup& group, const LoadedIndex& binary,
                       const Callers& callers, Pacer& pacer, OwnerColumns& columns,
                       v1::ResolveResponse::Group& reply) {
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(binary, group.form()));
  int n = -1;
  return pacer.ForEachPart(group, [&](std::span<const uint64_t> part) {
    for (const uint64_t given : part) {
      ++n;
      const Locator::Place place = locator.Locate(given);
      if (place.outcome != v1::OUTCOME_OK) continue;
      const Stack stack = callers.StackOf({&binary.index(), *place.address}, group, n);
      reply.set_rows(n, columns.RowFor(reply.rows(n), locator, place, stack));
      if (stack.size() > 1 && SkipsFrame(stack[1], stack[0])) reply.add_lacks_caller(n);
    }
    return absl::OkStatus();
  });
}

// Checks the callers of each group, and gives their statuses to the reply.
template <typename Request, typename Response>
absl::StatusOr<Callers> CallersOf(const Request& request, std::span<const Lookup> lookups,
                                  Response& response) {
  lookups = lookups.subspan(request.groups_size());
  for (const Lookup& lookup : lookups) *response.add_caller_statuses() = lookup.status;
  ASSIGN_OR_RETURN(Callers callers, Callers::For(request.callers(), lookups));
  for (const auto& group : request.groups()) RETURN_IF_ERROR(callers.Check(AddressesOf(group)));
  return callers;
}

v1::FrameRule FrameRuleAt(const Image& image, std::optional<Address> address) {
  const Abi* abi = AbiOf(image.traits().cpu);
  const FrameRule* from = abi != nullptr && address ? image.FrameRuleAt(*address) : nullptr;
  v1::FrameRule rule;
  if (from == nullptr || from->return_slot == FrameRule::kLost) return rule;
  if (from->base == abi->stack_pointer) rule.set_base(v1::FrameRule::BASE_STACK_POINTER);
  if (from->base == abi->frame_pointer) rule.set_base(v1::FrameRule::BASE_FRAME_POINTER);
  rule.set_offset(from->offset);
  rule.set_return_address(from->return_slot * 8);
  rule.set_is_frame_pointer_lost(from->frame_pointer_slot == FrameRule::kLost);
  if (!rule.is_frame_pointer_lost()) rule.set_frame_pointer(from->frame_pointer_slot * 8);
  return rule;
}

absl::Status AddFrameRules(const v1::AddressGroup& group, const LoadedIndex& binary, Pacer& pacer,
                           v1::SymbolizeResponse::Group& reply) {
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(binary, group.form()));
  return pacer.ForEachPart(group, [&](std::span<const uint64_t> part) {
    for (const uint64_t given : part) {
      *reply.add_frame_rules() = FrameRuleAt(binary.program().image, locator.Locate(given).address);
    }
    return absl::OkStatus();
  });
}

Cost CostAt(const v1::AggregateRequest::Group& group, int n) {
  return Cost::OfSample(group.weights().empty() ? 1 : group.weights(n),
                        group.latencies().empty() ? 0 : group.latencies(n));
}

// Sums costs by the ids of their answers, so that each distinct answer is spelled out only once.
class CostsByAnswer {
 public:
  // Only with `callers` does it sum by owner too.
  explicit CostsByAnswer(const Callers* callers) : callers_(callers) {}

  void Add(v1::Outcome outcome, const Cost& cost) { refused_[outcome] += cost; }

  // `given` are the addresses of `group` from its `first` on.
  void Add(const Locator& locator, std::span<const uint64_t> given,
           const v1::AggregateRequest::Group& group, int first) {
    std::vector<Locator::Place> places;
    std::vector<int> positions;
    for (int position = first; const uint64_t address : given) {
      const Locator::Place place = locator.Locate(address);
      if (place.outcome == v1::OUTCOME_OK) {
        places.push_back(place);
        positions.push_back(position);
      } else {
        Add(place.outcome, CostAt(group, position));
      }
      ++position;
    }
    std::vector<Address> located;
    std::vector<AnswerId> ids;
    locator.Resolve(places, located, ids);
    BinaryCosts& costs = binaries_[&locator.binary()];
    for (size_t i = 0; i < ids.size(); ++i) {
      const auto datum = DatumInPlaceOf(ids[i], locator.binary().program(), located[i]);
      (datum ? costs.data[*datum] : costs.code[ids[i]]) += CostAt(group, positions[i]);
      if (callers_ == nullptr) continue;
      const Stack stack = callers_->StackOf({&locator.binary().index(), located[i]},
                                            group.addresses(), positions[i]);
      const OwnerNames::Id owners = names_.Find(locator.OriginsAt(places[i]), stack);
      if (owners != OwnerNames::Id::kNone)
        costs.owned[{owners, ids[i]}] += CostAt(group, positions[i]);
    }
  }

  absl::StatusOr<v1::AggregateResponse> Finish(bool leaves_out_guesses) const {
    Aggregator aggregator;
    for (const auto& [outcome, cost] : refused_) aggregator.Add(Refusal(outcome), cost);
    for (const auto& [binary, costs] : binaries_) {
      for (const auto& [id, cost] : costs.code) {
        v1::Answer answer = ToApi(*binary, id);
        if (leaves_out_guesses) LeaveOutGuess(answer);
        aggregator.Add(answer, cost);
      }
      for (const auto& [datum, cost] : costs.data)
        aggregator.Add(DatumAnswer(*binary, datum), cost);
    }
    RETURN_IF_ERROR(aggregator.CheckFits());
    v1::AggregateResponse response = std::move(aggregator).Finish();
    AddOwners(leaves_out_guesses, response);
    return response;
  }

 private:
  struct BinaryCosts {
    absl::flat_hash_map<AnswerId, Cost> code;
    absl::flat_hash_map<Datum, Cost> data;
    absl::flat_hash_map<std::pair<OwnerNames::Id, AnswerId>, Cost> owned;
  };

  void AddOwners(bool leaves_out_guesses, v1::AggregateResponse& response) const {
    std::map<OwnerNames::Id, v1::Totals> sums;  // Ids follow the order of the request.
    for (const auto& [binary, costs] : binaries_) {
      for (const auto& [key, cost] : costs.owned) {
        v1::Answer answer = ToApi(*binary, key.second);
        if (leaves_out_guesses) LeaveOutGuess(answer);
        AddTo(sums[key.first], answer, cost);
      }
    }
    for (const auto& [id, totals] : sums) {
      v1::OwnerTotals& owner = *response.add_owners();
      owner.mutable_owners()->Add(names_[id].owners.begin(), names_[id].owners.end());
      owner.set_owner_type(names_[id].type);
      *owner.mutable_totals() = totals;
    }
    SortHeaviestFirst(*response.mutable_owners());
  }

  const Callers* callers_;
  OwnerNames names_;
  absl::flat_hash_map<v1::Outcome, Cost> refused_;
  absl::flat_hash_map<const LoadedIndex*, BinaryCosts> binaries_;
};

absl::Status AddCosts(const v1::AggregateRequest::Group& group, const Lookup& lookup, Pacer& pacer,
                      CostsByAnswer& costs) {
  const v1::AddressGroup& addresses = group.addresses();
  RETURN_IF_ERROR(CheckMeansAccess(addresses.form()));
  if (!lookup.index) {
    for (int n = 0; n < addresses.addresses_size(); ++n)
      costs.Add(WhyRefused(lookup), CostAt(group, n));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const Locator locator, Locator::For(*lookup.index, addresses.form()));
  return pacer.ForEachPart(addresses, [&](std::span<const uint64_t> part) {
    costs.Add(locator, part, group, part.data() - addresses.addresses().data());
    return absl::OkStatus();
  });
}

}  // namespace

absl::Status ResolveGroups(const Call& call, const v1::ResolveRequest& request,
                           std::span<const Lookup> lookups, v1::ResolveResponse& response) {
  Pacer pacer(call);
  ReplyTable answers(*response.mutable_answers());
  std::optional<FrameTableBuilder> frames;
  if (request.frames()) frames.emplace(*response.mutable_frames(), !request.skip_demangling());
  for (int i = 0; i < request.groups_size(); ++i) {
    v1::ResolveResponse::Group& group = *response.add_groups();
    *group.mutable_status() = lookups[i].status;
    if (lookups[i].index) group.set_cpu(CpuOf(*lookups[i].index));
    RETURN_IF_ERROR(
        AddAnswers(request.groups(i), lookups[i], pacer, answers, *group.mutable_rows()));
    if (!frames) continue;
    RETURN_IF_ERROR(
        AddFrames(request.groups(i), lookups[i], pacer, *frames, *group.mutable_frame_rows()));
  }
  answers.WriteCounts(*response.mutable_counts());

  ASSIGN_OR_RETURN(const Callers callers, CallersOf(request, lookups, response));
  if (!WantsOwners(request) && !request.holdings()) return absl::OkStatus();
  OwnerColumns owners(*response.mutable_answers(), request.holdings());
  for (int i = 0; i < request.groups_size(); ++i) {
    if (!lookups[i].index) continue;
    RETURN_IF_ERROR(AddOwners(request.groups(i), *lookups[i].index, callers, pacer, owners,
                              *response.mutable_groups(i)));
  }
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
    if (!lookups[i].index) continue;
    group.set_cpu(CpuOf(*lookups[i].index));
    if (!request.frame_rules()) continue;
    RETURN_IF_ERROR(AddFrameRules(request.groups(i), *lookups[i].index, pacer, group));
  }
  return absl::OkStatus();
}

absl::Status AggregateGroups(const Call& call, const v1::AggregateRequest& request,
                             std::span<const Lookup> lookups, v1::AggregateResponse& response) {
  Pacer pacer(call);
  v1::AggregateResponse statuses;
  ASSIGN_OR_RETURN(const Callers callers, CallersOf(request, lookups, statuses));
  CostsByAnswer costs(WantsOwners(request) ? &callers : nullptr);
  for (int i = 0; i < request.groups_size(); ++i) {
    RETURN_IF_ERROR(AddCosts(request.groups(i), lookups[i], pacer, costs));
    *statuses.add_statuses() = lookups[i].status;
  }
  ASSIGN_OR_RETURN(response, costs.Finish(request.leave_out_guesses()));
  response.MergeFrom(statuses);
  return absl::OkStatus();
}

}  // namespace typesight
