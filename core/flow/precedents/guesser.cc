#include "core/flow/precedents/guesser.h"

#include <algorithm>

namespace typesight {
namespace {

constexpr size_t kMaxAccessesTried = 32;
constexpr int64_t kLargestNodeBase = 32;

// What one sighting counts for.
constexpr int64_t kWeightOfLayout = 1;
constexpr int64_t kWeightElsewhere = 2;
constexpr int64_t kWeightInUnit = 32;

// The winner must outweigh all rivals that fit by this factor. It must also be what the origin
// mostly is: among many types, the true one may well be one that was never sighted.
constexpr int64_t kLeadOverRivals = 6;
constexpr int64_t kLeastPercent = 40;
constexpr int64_t kLeastPercentOfResults = 80;  // The function may be an allocator.

}  // namespace

void Guesser::Run() {
  for (const NodeId id : values_.order) {
    AccessList unexplained;
    AccessList in_storage;
    uses_.ForEachAccessThrough(id, [&](OperationIndex access) {
      const Choice& choice = choices_[access];
      const Operation& operation = subject_.body.operations[access];
      const MemberPath* path = choice.path;
      const bool is_vague =
          path != nullptr && path->steps.size() == 1 &&
          (choice.is_beyond || FitOf(types_, *path, operation) > Fit::kInexact ||
           (types_[path->leaf().type].size == 1 && values_[id].kind == NodeKind::kLinear &&
            values_.operands[access].address.offset > 0));
      AccessList* list = choice.kind == MemoryKind::kNone || is_vague ? &unexplained
                         : path != nullptr && EndsInRawStorage(types_, *path) && !choice.is_indexed
                             ? &in_storage
                             : nullptr;
      if (list != nullptr && list->size() < kMaxAccessesTried) list->push_back(access);
      if (list == nullptr && path != nullptr && subject_.is_cxx()) GuessNode(id, access);
    });
    if (!unexplained.empty()) GuessFor(id, unexplained, /*is_in_storage=*/false);
    if (!in_storage.empty()) GuessFor(id, in_storage, /*is_in_storage=*/true);
  }
}

void Guesser::GuessFor(NodeId id, const AccessList& accesses, bool is_in_storage) {
  const InstructionIndex first = values_.operands[accesses.back()].instruction;
  if (FollowReturnedArgument(id, first)) return;

  GuessList guesses;
  std::optional<View> guess;
  const bool is_ambiguous = choices_[accesses.front()].outcome == Outcome::kAmbiguous;
  for (const Origin& origin : is_in_storage ? OriginList{} : origins_.Of({id})) {
    guesses.clear();
    Consider(origin, accesses, guesses);
    guess = Decide(guesses, is_ambiguous ? 2 * kWeightInUnit : 0,
                   values_[id].kind == NodeKind::kResult ? kLeastPercentOfResults : kLeastPercent);
    if (std::ranges::any_of(guesses, &Guess::path)) break;
  }
  if (std::ranges::none_of(guesses, &Guess::path) && !is_ambiguous) {
    guesses.clear();
    views_.ForEach({id}, [&](const View& view) {
      if (view.space == Space::kObject && types_[view.type].is_record() && !view.is_disputed &&
          views_.SupportAt(view, first).standing <= Standing::kAfter) {
        Consider({OriginOf(OriginKind::kCast, view.type), view.offset, view.strides}, accesses,
                 guesses);
      }
    });
    for (Guess& other : guesses) {
      if (is_in_storage && other.path != nullptr &&
          !IsPayloadOf(types_, *other.path, *choices_[accesses.front()].path))
        other.path = nullptr;
    }
    guess = Decide(guesses, is_in_storage ? kWeightInUnit : 0, kLeastPercent);
  }
  if (guess) {
    for (const OperationIndex access : accesses) {
      const InstructionIndex instruction = values_.operands[access].instruction;
      views_.Attach({id}, *guess, {instruction, instruction + 1, Anchor::Source::kPrecedent});
    }
  }
}

// A container walks its nodes by their base class, and hands out the payload that follows it.
void Guesser::GuessNode(NodeId id, OperationIndex access) {
  const PathStep& payload = choices_[access].path->steps.front();
  const Operands& operands = values_.operands[access];
  const int64_t start = operands.address.Plus(-payload.offset).offset;
  if (start <= 0 || start > kLargestNodeBase) return;
  GuessList guesses;
  views_.ForEach({id}, [&](const View& view) {
    const Type& base = types_[view.type];
    if (view.space == Space::kObject && view.offset == 0 && base.is_record() &&
        std::cmp_less_equal(base.size, start) && !view.is_disputed) {
      Consider({OriginOf(OriginKind::kCast, view.type)}, {access}, guesses);
    }
  });
  for (Guess& guess : guesses) {
    if (guess.path != nullptr && !Contains(*guess.path, *choices_[access].path))
      guess.path = nullptr;
  }
  if (const std::optional<View> guess = Decide(guesses, 0, 0)) {
    views_.Attach({id}, *guess,
                  {operands.instruction, operands.instruction + 1, Anchor::Source::kPrecedent});
  }
}

bool Guesser::FollowReturnedArgument(NodeId id, InstructionIndex instruction) {
  const Node& node = values_[id];
  if (node.kind != NodeKind::kResult) return false;
  const Operands& call = values_.operands[node.operation];
  const Function* callee = subject_.CalleeOf(call.instruction, call.constant_address());
  if (callee == nullptr ||
      subject_.Recall(OriginOf(OriginKind::kReturnsArgument, callee->entry)).empty())
    return false;
  ObjectList objects;
  views_.ForEach(values_.arguments[call.first_argument],
                 [&](const View& view) { objects_.Find(view, instruction, objects); });
  for (const Object& object : objects) {
    views_.Attach({id}, object.view,
                  {call.instruction, call.instruction + 1, Anchor::Source::kPrecedent});
  }
  return true;
}

void Guesser::Consider(const Origin& origin, const AccessList& accesses, GuessList& guesses) {
  const std::span<const Sighting> sightings = subject_.Recall(origin.id);
  for (auto next = sightings.begin(); next != sightings.end();) {
    const Sighting& sighting = *next;
    // Code cannot cast to a type that its unit does not define. With LTO, units define nothing.
    const bool may_be_named = subject_.UnitDefines(sighting.type) ||
                              (subject_.unit_records.empty() && sighting.unit != UnitId::kNone);
    int64_t weight = 0;
    for (;
         next != sightings.end() && next->type == sighting.type && next->offset == sighting.offset;
         ++next) {
      weight += next->count * (next->unit == subject_.function->unit ? kWeightInUnit
                               : !may_be_named                       ? 0
                               : next->unit == UnitId::kNone         ? kWeightOfLayout
                                                                     : kWeightElsewhere);
    }
    if (weight == 0) continue;
    const View view = {.offset = sighting.offset, .type = sighting.type, .strides = origin.strides};
    guesses.push_back(Try(view.Shifted(origin.offset), accesses));
    guesses.back().weight = weight;
  }
}

Guesser::Guess Guesser::Try(const View& view, const AccessList& accesses) {
  const Type& type = types_[view.type];
  Guess guess{view};
  for (const OperationIndex access : accesses) {
    const Operation& operation = subject_.body.operations[access];
    Probe probe = {view.type, operation.width,
                   view.Shifted(values_.operands[access].address.offset).offset, view.strides};
    if (type.is_scalar()) probe.strides = probe.strides.With(static_cast<int64_t>(type.size));
    const bool may_be_inexact = operation.width > 8 || operation.width == 0 ||
                                operation.stores_constant || uses_.BitsOf(access) != 0 ||
                                operation.data >= DataClass::kVector;
    std::optional<int> best;
    for (const MemberPath& path : objects_.PathsAt(probe)) {
      if (FitOf(types_, path, operation) >
              (may_be_inexact && type.is_record() ? Fit::kInexact : Fit::kExact) ||
          (type.is_record() &&
           (path.is_loose || (path.steps_root && path.steps.front().offset != probe.offset))) ||
          (EndsInRawStorage(types_, path) && choices_[access].path != nullptr) ||
          (type.is_record() && view.strides.empty() && path.offset >= type.size)) {
        continue;
      }
      const std::optional<int> match = MatchOfData(path, access);
      if (match && guess.path == nullptr) guess.path = &path;
      best = std::max(best, match);
    }
    if (!best) return {view};
    guess.matches += *best;
  }
  return guess;
}

// 1 if what is moved is known to have the member's type, 0 if it may, and empty if it cannot.
std::optional<int> Guesser::MatchOfData(const MemberPath& path, OperationIndex access) {
  const Type& leaf = types_[path.leaf().type];
  const Value data = values_.operands[access].data;
  if (subject_.body.operations[access].width != 8 || data.node < NodeId::kFirstOwn) return 0;
  if (!leaf.is_pointer()) return uses_.IsDereferenced(data.node) ? std::nullopt : std::optional(0);
  const Type& pointee = types_.Stripped(leaf.target);
  if (uses_.IsCalled(data.node))
    return pointee.kind == TypeKind::kFunction ? std::optional(0) : std::nullopt;
  bool has_other = false;
  bool has_same = false;
  views_.ForEach(data, [&](const View& view) {
    if (view.space != Space::kObject || view.offset != 0 || !types_[view.type].is_record() ||
        view.anchor == kNowhere)
      return;
    (types_[view.type].name == pointee.name ? has_same : has_other) = true;
  });
  if (has_same) return 1;
  return has_other && pointee.size != 0 ? std::nullopt : std::optional(0);
}

// Types that nest agree with each other, and the smallest of them is all that is shown.
std::optional<View> Guesser::Decide(std::span<const Guess> guesses, int64_t least_weight,
                                    int64_t least_percent) {
  const auto rank = [&](const Guess& guess) {
    return std::tuple(guess.path != nullptr, types_[guess.view.type].is_record(), guess.matches);
  };
  const auto best = std::ranges::max_element(
      guesses, {}, [&](const Guess& guess) { return std::pair(rank(guess), guess.weight); });
  if (best == guesses.end() || best->path == nullptr) return std::nullopt;
  View smallest = best->view;
  int64_t agreeing = 0;
  int64_t disagreeing = 0;
  for (const Guess& guess : guesses) {
    if (rank(guess) != rank(*best)) continue;
    const bool agrees = guess.view.SameObject(best->view) || Contains(*guess.path, *best->path) ||
                        Contains(*best->path, *guess.path) ||
                        (!subject_.is_cxx() && guess.path->leaf().member != nullptr &&
                         guess.path->leaf().member == best->path->leaf().member);
    (agrees ? agreeing : disagreeing) += guess.weight;
    if (Contains(*best->path, *guess.path) &&
        types_[guess.view.type].size < types_[smallest.type].size)
      smallest = guess.view;
  }
  if (agreeing < least_weight || agreeing < disagreeing * kLeadOverRivals) return std::nullopt;
  const int64_t against = least_percent == 0 ? 0 : WeightAgainst(smallest, guesses);
  return agreeing * 100 >= (agreeing + against) * least_percent ? std::optional(smallest)
                                                                : std::nullopt;
}

// Of the types that were sighted in the same bytes, and neither hold the view's nor are part of it.
int64_t Guesser::WeightAgainst(const View& view, std::span<const Guess> guesses) {
  int64_t weight = 0;
  for (const Guess& other : guesses) {
    const int64_t start = view.ShiftedBack(other.view.offset).offset;
    const bool overlaps = std::cmp_less(start, types_[view.type].size) &&
                          std::cmp_less(-start, types_[other.view.type].size);
    if (overlaps && !objects_.IsPartOf(other.view, view) && !objects_.IsPartOf(view, other.view))
      weight += other.weight;
  }
  return weight;
}

}  // namespace typesight
