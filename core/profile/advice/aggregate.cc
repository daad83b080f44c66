#include "core/profile/advice/aggregate.h"

#include <algorithm>
#include <tuple>

#include "core/profile/advice/wide_access.h"

namespace typesight {
namespace {

bool ComesFirst(const v1::TypeTotals* a, const v1::TypeTotals* b) {
  if (IsHeavier(a->totals(), b->totals())) return true;
  if (IsHeavier(b->totals(), a->totals())) return false;
  return std::forward_as_tuple(a->type().name(), a->type().layout_hash()) <
         std::forward_as_tuple(b->type().name(), b->type().layout_hash());
}

}  // namespace

void LeaveOutGuess(v1::Answer& answer) {
  if (!IsGuessed(answer)) return;
  v1::Answer bare;
  bare.set_outcome(v1::OUTCOME_GUESS_LEFT_OUT);
  bare.set_access(answer.access());
  bare.set_width(answer.width());
  bare.set_owner(answer.owner());  // No owner rests on a guess.
  *bare.mutable_owners() = answer.owners();
  bare.set_owner_type(answer.owner_type());
  answer = std::move(bare);
}

void AddTo(v1::Totals& totals, const v1::Answer& answer, const Cost& cost) {
  const bool loads = answer.access() == v1::ACCESS_LOAD || answer.access() == v1::ACCESS_BOTH;
  totals.set_samples(totals.samples() + cost.samples);
  totals.set_weight(totals.weight() + cost.weight);
  totals.set_loads(totals.loads() + (loads ? cost.weight : 0));
  totals.set_stores(totals.stores() + (Stores(answer) ? cost.weight : 0));
  totals.set_guessed(totals.guessed() + (IsGuessed(answer) ? cost.weight : 0));
  totals.set_latency(totals.latency() + cost.latency);
  totals.set_latency_samples(totals.latency_samples() + cost.latency_samples);
}

uint64_t MeanLatency(const v1::Totals& totals) {
  return totals.latency() / std::max<uint64_t>(1, totals.latency_samples());
}

bool IsHeavier(const v1::Totals& a, const v1::Totals& b) {
  return std::pair(a.weight(), a.samples()) > std::pair(b.weight(), b.samples());
}

void Aggregator::Add(const v1::Answer& answer, const Cost& cost) {
  if (WideAccess::IsWide(answer)) {
    WideAccess wide(answer);
    const std::vector<Cost> shares = wide.Share(cost);
    for (size_t n = 0; n < shares.size(); ++n) {
      if (!shares[n].empty()) Add(wide.parts()[n], shares[n]);
    }
    return;
  }
  sum_ += cost;
  AddTo(total_, answer, cost);
  if (!HasType(answer)) return AddTo(untyped_[{answer.outcome(), answer.kind()}], answer, cost);

  TypeSums& sums = types_[KeyOf(answer.type())];
  if (!sums.type.has_type()) *sums.type.mutable_type() = answer.type();
  AddTo(*sums.type.mutable_totals(), answer, cost);

  v1::MemberTotals& member = sums.members[{answer.offset(), answer.member(), HasOnlyType(answer)}];
  if (!member.has_totals()) {
    member.set_offset(answer.offset());
    member.set_member(answer.member());
    member.set_is_unknown(HasOnlyType(answer));
  }
  // Builds may spell it with different typedefs.
  if (answer.member_type() > member.member_type()) member.set_member_type(answer.member_type());
  member.set_width(std::max(member.width(), answer.width()));
  AddTo(*member.mutable_totals(), answer, cost);
}

v1::AggregateResponse Aggregator::Finish() && {
  v1::AggregateResponse result;
  *result.mutable_total() = std::move(total_);
  for (auto& [key, sums] : types_) {
    v1::TypeTotals& type = *result.add_types() = std::move(sums.type);
    for (auto& [place, member] : sums.members) *type.add_members() = std::move(member);
    SortHeaviestFirst(*type.mutable_members());
  }
  std::sort(result.mutable_types()->pointer_begin(), result.mutable_types()->pointer_end(),
            ComesFirst);
  for (auto& [reason, totals] : untyped_) {
    v1::UntypedTotals& untyped = *result.add_untyped();
    untyped.set_outcome(reason.first);
    untyped.set_kind(reason.second);
    *untyped.mutable_totals() = std::move(totals);
  }
  SortHeaviestFirst(*result.mutable_untyped());
  return result;
}

}  // namespace typesight
