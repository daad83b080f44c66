#include "core/flow/choice/arms.h"

#include <algorithm>
#include <bit>

namespace typesight {
namespace {

// In each of these scores, more is better.

int Nearness(Dominance dominance) { return Raw(Dominance::kOtherBranch) + 1 - Raw(dominance); }

// The fit, and then how near a view is that names a record on the path.
std::pair<int, int> ScoreByViews(const Access& access, const MemberPath& path,
                                 const CandidateList& candidates) {
  int nearness = 0;
  for (const Candidate& inner : candidates) {
    if (inner.is_possible() && inner.verdict != Verdict::kChosen && inner.names_member() &&
        inner.dominance() <= Dominance::kOnSomePaths && Contains(path, inner.path())) {
      nearness = std::max(nearness, Nearness(inner.dominance()));
    }
  }
  return {-Raw(FitOf(access.types, path, access.operation)), nearness};
}

// How well the bits that an access is about match a bit-field. Other members of the word score 0.
enum BitFieldScore : int8_t {
  kOutsideTheMask = -2,
  kPartOfAnUnmaskedWord = -1,
  kWholeUnmaskedWord = 1,
  kOverlapsTheMask = 2,
  kClearedByTheMask = 3,
  kPickedByTheMask = 4,
};

BitFieldScore ScoreOfBitField(const Access& access, uint64_t field) {
  const uint64_t word = LowBytes(access.operation.width);
  const uint64_t bits = access.uses.BitsOf(access.index) & word;
  if (bits == 0) return (field & word) == word ? kWholeUnmaskedWord : kPartOfAnUnmaskedWord;
  if ((field & word) == bits) return kPickedByTheMask;
  if (access.uses.BitsChangedBy(access.index) != 0) {
    return (field & bits) != 0 ? kOverlapsTheMask : kOutsideTheMask;
  }
  if (field == (~bits & word)) return kClearedByTheMask;
  const uint64_t fewer = std::popcount(bits) * 2 > std::popcount(word) ? ~bits & word : bits;
  return (field & fewer) != 0 ? kOverlapsTheMask : kOutsideTheMask;
}

// Data that are used as a pointer beat any bit-field or number in the same bytes.
constexpr int kUsedAsPointer = 8;
// For each step of nearness of a view that has the arm's pointee. Any pointer converts to `void *`,
// so that says half as much.
constexpr int kNamesPointee = 4;
constexpr int kNamesVoid = 2;
// Without such a view, the accesses through the data speak for the pointee or against it, and
// count for less than any view.
constexpr int kAccessesFitPointee = 2;
constexpr int kAccessesMisfitPointee = -1;

// A pointer scores if the data are used as one, and more if they are known to be of its type.
int ScoreOfPointer(const Access& access, TypeId pointee) {
  const Value data = access.operands.data;
  const bool is_dereferenced = access.uses.IsDereferenced(data.node) && data.node != NodeId::kZero;
  bool is_pointer = is_dereferenced;
  int match = 0;
  access.views.ForEach(data, [&](const View& view) {
    const bool follows_from_this =
        view.anchor == kNowhere && access.values[data.node].operation == access.index;
    if (view.space == Space::kNumber || follows_from_this) return;
    is_pointer = true;
    if (view.space != Space::kObject || view.offset != 0 || view.type != pointee) return;
    const int nearness =
        1 + Nearness(access.views.SupportAt(view, access.operands.instruction).dominance);
    match = std::max(match, nearness * (pointee == TypeId::kVoid ? kNamesVoid : kNamesPointee));
  });
  const Type& type = access.types[pointee];
  if (match == 0 && type.size != 0 && access.operation.code == Opcode::kLoad && is_dereferenced) {
    match = FitsAllAccesses(access, {.type = pointee}, data.node, /*as_element=*/type.is_scalar())
                ? kAccessesFitPointee
                : kAccessesMisfitPointee;
  }
  return match + (is_pointer ? kUsedAsPointer : 0);
}

int ScoreByUse(const Access& access, const MemberPath& path) {
  if (const uint64_t field = path.BitMask()) return ScoreOfBitField(access, field);
  const Type& leaf = access.types[path.leaf().type];
  if (!leaf.is_pointer() || access.operation.width != 8 ||
      access.operands.data.node == NodeId::kStale) {
    return 0;
  }
  return ScoreOfPointer(access, access.views.Complete(access.types.Canonical(leaf.target)));
}

}  // namespace

Arms ChooseArms(const Access& access, const Candidate& winner, const CandidateList& candidates) {
  Arms arms;
  if (winner.paths.size() == 1) return arms;
  std::pair best(std::pair(INT_MIN, 0), 0);
  for (size_t arm = 0; arm < winner.paths.size(); ++arm) {
    const std::pair score(ScoreByViews(access, winner.paths[arm], candidates),
                          ScoreByUse(access, winner.paths[arm]));
    if (score.first > best.first) arms.possible = 0;
    if (score > best) arms.likely = 0;
    best = std::max(best, score);
    if (score.first == best.first) arms.possible |= uint64_t{1} << arm;
    if (score == best) arms.likely |= uint64_t{1} << arm;
  }
  return arms;
}

}  // namespace typesight
