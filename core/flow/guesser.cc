#include "core/flow/guesser.h"

#include <algorithm>

namespace typesight {
namespace {

constexpr size_t kMaxAccessesTried = 32;

// From the weakest to the strongest. In each case the function's own unit defines the type.
enum Closeness : uint8_t { kByLayout, kSeenElsewhere, kSeenInUnit };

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
                         : path != nullptr && EndsInRawStorage(types_, *path) &&
                                 !choice.is_indexed && path->leaf().index != PathStep::kAnyIndex
                             ? &in_storage
                             : nullptr;
      if (list != nullptr && list->size() < kMaxAccessesTried) list->push_back(access);
    });
    if (!unexplained.empty()) GuessFor(id, unexplained, /*is_in_storage=*/false);
    if (!in_storage.empty()) GuessFor(id, in_storage, /*is_in_storage=*/true);
  }
}

void Guesser::GuessFor(NodeId id, const AccessList& accesses, bool is_in_storage) {
  const InstructionIndex first = values_.operands[accesses.back()].instruction;
  if (FollowReturnedArgument(id, first)) return;

  OriginList casts;
  views_.ForEach({id}, [&](const View& view) {
    if (view.space == Space::kObject && types_[view.type].is_record() && !view.is_disputed) {
      casts.push_back({OriginOf(OriginKind::kCast, view.type), view.offset, view.strides});
    }
  });
  absl::InlinedVector<Guess, 4> guesses;
  for (const Origin& origin : is_in_storage ? OriginList{} : origins_.Of({id})) {
    if (guesses.empty()) Consider(origin, accesses, guesses);
  }
  if (guesses.empty()) {
    for (const Origin& origin : casts) Consider(origin, accesses, guesses);
  }
  if (is_in_storage) {
    const auto is_no_payload = [&](const Guess& guess) {
      return guess.closeness == kByLayout ||
             !IsPayloadOf(types_, *guess.path, *choices_[accesses.front()].path);
    };
    guesses.erase(std::ranges::remove_if(guesses, is_no_payload).begin(), guesses.end());
  }
  if (const Guess* guess = Decide(guesses)) {
    for (const OperationIndex access : accesses) {
      const InstructionIndex instruction = values_.operands[access].instruction;
      views_.Attach({id}, guess->view, {instruction, instruction + 1, Anchor::Source::kPrecedent});
    }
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

void Guesser::Consider(const Origin& origin, const AccessList& accesses,
                       absl::InlinedVector<Guess, 4>& guesses) {
  const std::span<const Sighting> sightings = subject_.Recall(origin.id);
  for (auto next = sightings.begin(); next != sightings.end();) {
    const Sighting& sighting = *next;
    int closeness = kByLayout;
    for (;
         next != sightings.end() && next->type == sighting.type && next->offset == sighting.offset;
         ++next) {
      if (next->unit != UnitId::kNone)
        closeness = std::max<int>(
            closeness, next->unit == subject_.function->unit ? kSeenInUnit : kSeenElsewhere);
    }
    // Code cannot cast to a type that its unit does not define. With LTO, units define nothing.
    const bool may_be_named = subject_.UnitDefines(sighting.type) ||
                              (subject_.unit_records.empty() && closeness != kByLayout);
    if (closeness != kSeenInUnit && !may_be_named) continue;
    const View view = {.offset = sighting.offset, .type = sighting.type, .strides = origin.strides};
    if (std::optional<Guess> guess = Try(view.Shifted(origin.offset), accesses)) {
      guess->closeness = closeness;
      guesses.push_back(*guess);
    }
  }
}

std::optional<Guesser::Guess> Guesser::Try(const View& view, const AccessList& accesses) {
  const Type& type = types_[view.type];
  Guess guess{view};
  for (const OperationIndex access : accesses) {
    const Operation& operation = subject_.body.operations[access];
    Probe probe = {view.type, operation.width,
                   view.Shifted(values_.operands[access].address.offset).offset, view.strides};
    if (type.is_scalar()) probe.strides = probe.strides.With(static_cast<int64_t>(type.size));
    const bool may_be_inexact = operation.width > 8 || operation.width == 0 ||
                                operation.stores_constant || uses_.BitsOf(access) != 0 ||
                                operation.data != DataClass::kAny;
    std::optional<int> best;
    for (const MemberPath& path : objects_.PathsAt(probe)) {
      if (FitOf(types_, path, operation) >
              (may_be_inexact && type.is_record() ? Fit::kInexact : Fit::kExact) ||
          (type.is_record() && path.is_loose) ||
          (EndsInRawStorage(types_, path) && choices_[access].path != nullptr)) {
        continue;
      }
      const std::optional<int> match = MatchOfData(path, access);
      if (match && guess.path == nullptr) guess.path = &path;
      best = std::max(best, match);
    }
    if (!best) return std::nullopt;
    guess.matches += *best;
  }
  return guess;
}

// 1 if what is moved is known to have the member's type, 0 if it may, and empty if it cannot.
std::optional<int> Guesser::MatchOfData(const MemberPath& path, OperationIndex access) const {
  const Type& leaf = types_[path.leaf().type];
  const Value data = values_.operands[access].data;
  if (subject_.body.operations[access].width != 8 || data.node < NodeId::kFirstOwn) return 0;
  if (!leaf.is_pointer()) return uses_.IsDereferenced(data.node) ? std::nullopt : std::optional(0);
  const Type& pointee = types_.Stripped(leaf.target);
  bool has_other_record = false;
  bool has_same = false;
  views_.ForEach(data, [&](const View& view) {
    if (view.space != Space::kObject || view.offset != 0 || !types_[view.type].is_record()) return;
    (types_[view.type].name == pointee.name ? has_same : has_other_record) = true;
  });
  return has_same ? std::optional(1)
         : has_other_record && pointee.kind != TypeKind::kVoid && pointee.size == 1
             ? std::nullopt
             : std::optional(0);
}

// Of types that nest, the smallest is all that is proven.
const Guesser::Guess* Guesser::Decide(std::span<const Guess> guesses) const {
  const auto strength = [&](const Guess& guess) {
    return std::tuple(types_[guess.view.type].is_record(), guess.matches, guess.closeness);
  };
  const auto strongest = std::ranges::max_element(guesses, {}, strength);
  const Guess* decided = nullptr;
  for (const Guess& guess : guesses) {
    if (strength(guess) != strength(*strongest)) continue;
    if (decided == nullptr || types_[guess.view.type].size < types_[decided->view.type].size)
      decided = &guess;
  }
  const bool all_agree = std::ranges::all_of(guesses, [&](const Guess& guess) {
    return strength(guess) != strength(*strongest) || guess.view.SameObject(decided->view) ||
           Contains(*guess.path, *decided->path);
  });
  return all_agree ? decided : nullptr;
}

}  // namespace typesight
