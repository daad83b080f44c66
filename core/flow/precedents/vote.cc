#include "core/flow/precedents/vote.h"

#include <algorithm>

#include "core/base/bits.h"

namespace typesight {
namespace {

// What one observation counts for. A unit is mostly one driver or protocol, which casts to its own
// types, so what it shows outweighs a dozen strangers.
constexpr int64_t kWeightOfLayout = 1;
constexpr int64_t kWeightElsewhere = 2;
constexpr int64_t kWeightInUnit = 32;

// A winner outweighs the other types that fit this many times over: a narrow lead is a coin toss.
constexpr int64_t kLeadOverRivals = 6;
// What one function in another unit does may be the exception, so it takes two.
constexpr int64_t kLeastWeight = 2 * kWeightElsewhere;

// A guess must fit more squarely than a stated type, and not by way of an array that fits anything.
bool FitsAGuess(const Access& access, const Probe& probe, const MemberPath& path) {
  const Operation& operation = access.operation;
  const Type& root = access.types[probe.root];
  const Fit fit = FitOf(access.types, path, operation);
  if (!root.is_record()) return fit == Fit::kExact;
  const bool is_folded =
      path.has_partial_stride || (path.indexes_root && path.steps.front().offset != probe.offset);
  const bool is_in_tail = probe.strides.empty() && path.offset >= root.size;
  return fit <= (MayFitInexactly(access) ? Fit::kInexact : Fit::kExact) && !is_folded &&
         !is_in_tail;
}

// 1 if what is moved is known to have the member's type, 0 if it may, and empty if it cannot.
std::optional<int> MatchOfData(const Access& access, const MemberPath& path) {
  const auto may = [](bool is_possible) { return is_possible ? std::optional(0) : std::nullopt; };
  const TypeGraph& types = access.types;
  const Type& leaf = types[path.leaf().type];
  const Value data = access.operands.data;
  if (const uint64_t field = path.BitMask() & LowBytes(access.operation.width); field != 0) {
    return field == (access.uses.BitsOf(access.index) & LowBytes(access.operation.width)) ? 1 : 0;
  }
  if (access.operation.width != 8 || data.node < NodeId::kFirstOwn) return 0;
  if (!leaf.is_pointer()) return may(!access.uses.IsDereferenced(data.node));
  const Type& pointee = types.Stripped(leaf.target);
  if (access.uses.IsCalled(data.node)) return may(pointee.kind == TypeKind::kFunction);
  bool has_same = false;
  bool has_other = false;
  access.views.ForEach(data, [&](const View& view) {
    if (view.is_of_record(types) && view.offset == 0 && view.anchor != kNowhere) {
      (types[view.type].name == pointee.name ? has_same : has_other) = true;
    }
  });
  return has_same ? 1 : may(!has_other || pointee.size == 0);
}

}  // namespace

void Vote::Consider(const Provenance& provenance) {
  const std::span<const Observation> observations = first_.observations.Find(provenance.id);
  for (auto next = observations.begin(); next != observations.end();) {
    const View view = {.offset = next->offset, .type = next->type, .strides = provenance.strides};
    int64_t weight = 0;
    const Observation* witness = nullptr;
    for (; next != observations.end() && next->type == view.type && next->offset == view.offset;
         ++next) {
      weight += next->count * WeightOf(*next);
      if (next->is_real() && WeightOf(*next) > (witness != nullptr ? WeightOf(*witness) : 0))
        witness = &*next;
    }
    // An observation in another branch of this very function speaks for that branch alone.
    if (weight >= kWeightInUnit && IsOwnView(view.Shifted(provenance.offset))) {
      weight -= kWeightInUnit;
      if (weight < kWeightElsewhere) witness = nullptr;
    }
    if (weight == 0) continue;
    Entry& entry = entries_.emplace_back(Try(view.Shifted(provenance.offset)));
    entry.weight = weight;
    entry.witness = witness;
  }
}

bool Vote::IsOwnView(const View& view) const {
  const std::span<const View> own = first_.views.AttachedTo(first_.operands.address.node);
  const auto same =
      std::ranges::find_if(own, [&](const View& one) { return one.SameObject(view); });
  return same != own.end() &&
         first_.views.anchor(same->anchor).source != Anchor::Source::kPrecedent;
}

// Code cannot cast to a type that its unit does not define. With LTO, units define nothing.
int64_t Vote::WeightOf(const Observation& observation) const {
  const FunctionContext& context = first_.context;
  if (!observation.is_real()) {
    return context.UnitDefines(observation.type) ? kWeightOfLayout : 0;
  }
  if (observation.unit == context.function->unit) return kWeightInUnit;
  return context.unit_records.empty() || context.UnitDefines(observation.type) ? kWeightElsewhere
                                                                               : 0;
}

Vote::Entry Vote::Try(const View& view) const {
  const Type& type = types_[view.type];
  const Strides strides =
      type.is_scalar() ? view.strides.With(static_cast<int64_t>(type.size)) : view.strides;
  Entry entry{view};
  for (const OperationIndex index : accesses_) {
    const Access access = choices_.AccessAt(index);
    const Probe probe = {view.type, access.operation.width,
                         view.Shifted(access.operands.address.offset).offset, strides};
    std::optional<int> best;
    for (const MemberPath& path : access.objects.PathsAt(probe)) {
      const bool says_nothing_new =
          choices_[index].path != nullptr && EndsInRawStorage(types_, path);
      if (says_nothing_new || !FitsAGuess(access, probe, path)) continue;
      const std::optional<int> match = MatchOfData(access, path);
      if (match && entry.path == nullptr) entry.path = &path;
      best = std::max(best, match);
    }
    if (!best) return {view};
    entry.matches += *best;
  }
  return entry;
}

// Types that nest agree with each other, and the smallest of them is all that is shown.
std::optional<Precedent> Vote::Decide(Quorum quorum) const {
  const auto rank = [&](const Entry& entry) {
    return std::tuple(entry.path != nullptr, types_[entry.view.type].is_record(), entry.matches);
  };
  const auto* const best = std::ranges::max_element(
      entries_, {}, [&](const Entry& entry) { return std::pair(rank(entry), entry.weight); });
  const auto counts = [&](const Entry& entry) {
    return entry.witness != nullptr || quorum.accepts_layout;
  };
  if (best == entries_.end() || best->path == nullptr || !counts(*best)) return std::nullopt;

  View smallest = best->view;
  int64_t agreeing = 0;
  int64_t disagreeing = 0;
  for (const Entry& entry : entries_) {
    if (rank(entry) != rank(*best)) continue;
    if (!Agree(entry, *best)) {
      disagreeing += entry.weight;
    } else if (counts(entry)) {
      agreeing += entry.weight;
    }
    if (Contains(*best->path, *entry.path) &&
        types_[entry.view.type].size < types_[smallest.type].size) {
      smallest = entry.view;
    }
  }
  const bool wins = agreeing >= quorum.observations_in_unit * kWeightInUnit &&
                    (agreeing >= kLeastWeight || quorum.accepts_layout) &&
                    agreeing >= disagreeing * kLeadOverRivals &&
                    (quorum.percent == 0 ||
                     agreeing * 100 >= (agreeing + WeightAgainst(smallest)) * quorum.percent);
  return wins ? std::optional(Precedent{smallest, best->witness}) : std::nullopt;
}

// Where containers have nodes, those of two may well end in the same member of one template.
bool Vote::Agree(const Entry& a, const Entry& b) const {
  const Member* member = a.path->leaf().member;
  return a.view.SameObject(b.view) || Contains(*a.path, *b.path) || Contains(*b.path, *a.path) ||
         (first_.context.language->largest_node_base == 0 && member != nullptr &&
          member == b.path->leaf().member);
}

// Of the types that were observed in the same bytes, and neither hold the view's nor are part of
// it.
int64_t Vote::WeightAgainst(const View& view) const {
  int64_t weight = 0;
  for (const Entry& other : entries_) {
    const int64_t start = view.ShiftedBack(other.view.offset).offset;
    const bool overlaps = std::cmp_less(start, types_[view.type].size) &&
                          std::cmp_less(-start, types_[other.view.type].size);
    if (overlaps && !first_.objects.IsPartOf(other.view, view) &&
        !first_.objects.IsPartOf(view, other.view)) {
      weight += other.weight;
    }
  }
  return weight;
}

}  // namespace typesight
