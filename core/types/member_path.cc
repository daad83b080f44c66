#include "core/types/member_path.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/base/bits.h"
#include "core/types/virtual_bases.h"

namespace typesight {
namespace {

constexpr size_t kMaxPaths = 64;       // Sets of them are kept in a word.
constexpr int kMaxSearchSteps = 2000;  // Nested unions multiply.

int64_t FloorModulo(int64_t number, int64_t modulus) {
  const int64_t remainder = number % modulus;
  return remainder < 0 ? remainder + modulus : remainder;
}

// A depth-first search for the scalars under one offset.
class MemberSearch {
 public:
  MemberSearch(const TypeGraph& types, const Probe& probe, bool allows_partial_strides)
      : types_(types), probe_(probe), allows_partial_strides_(allows_partial_strides) {}

  std::vector<MemberPath> At(int64_t offset) && {
    const auto size = static_cast<int64_t>(types_[probe_.root].size);
    if (offset >= 0) Start(offset);
    if (found_.empty() && size > 0 && (offset < 0 || offset >= size)) {
      must_index_root_ = true;
      Start(FloorModulo(offset, size));
    }
    for (MemberPath& path : found_) path.is_capped = is_capped_;
    return std::move(found_);
  }

 private:
  void Start(int64_t offset) {
    path_.offset = offset;
    Enter({.offset = offset, .type = probe_.root, .spelled = probe_.root}, probe_.strides,
          /*is_last=*/!must_index_root_);
  }

  // `strides` are those that no array has accounted for yet. An object `is_last` if nothing follows
  // it in the root.
  void Enter(const PathStep& step, Strides strides, bool is_last) {
    is_capped_ |= ++search_steps_ > kMaxSearchSteps;
    if (is_capped_) return;
    path_.steps.push_back(step);
    const Type& type = types_[step.type];
    if (type.is_record()) {
      EnterRecord(type, step.offset, strides, is_last);
      if ((type.flags & Type::kHasVirtualBases) != 0 && IsComplete(step)) {
        EnterVirtualBases(type, step.offset, strides);
      }
    } else if (type.kind == TypeKind::kArray) {
      EnterArray(type, step.offset, strides, is_last);
    } else if (type.kind == TypeKind::kDeclaration) {
      Arrive(probe_.is_vptr ? Strides{} : strides);  // Its virtual bases are at unknown offsets.
    } else if (std::cmp_less(step.offset, type.size)) {
      Arrive(strides);
    }
    path_.steps.pop_back();
  }

  void EnterRecord(const Type& record, int64_t offset, Strides strides, bool is_last) {
    const std::span<const Member> all = types_.MembersOf(record);
    const std::span<const Member> members(all.begin(),
                                          std::ranges::partition_point(all, &Member::is_laid_out));
    const size_t found_before = found_.size();
    if (members.size() < all.size() && all[members.size()].role == MemberRole::kPayload) {
      EnterMember(all[members.size()], offset, strides, /*is_last=*/false);
      if (found_.size() > found_before) return;
    }
    for (size_t i = 0; i < members.size(); ++i) {
      const Member& member = members[i];
      if (member.bit_size != 0) {
        EnterBitField(member, offset, strides);
        continue;
      }
      if (std::cmp_less(offset, member.offset)) break;
      const bool ends_record = record.kind == TypeKind::kUnion || i + 1 == members.size();
      const Type& type = types_.Stripped(member.type);
      // A class that is only declared is taken to reach to the next member.
      const uint64_t end = type.kind != TypeKind::kDeclaration ? member.offset + type.size
                           : ends_record                       ? record.size
                                                               : members[i + 1].offset;
      const bool may_extend = is_last && ends_record && type.kind != TypeKind::kDeclaration;
      if (std::cmp_less(offset, end) || may_extend) {
        EnterMember(member, offset, strides, may_extend);
      }
    }
  }

  bool IsComplete(const PathStep& step) const {
    return path_.steps.size() == 1
               ? probe_.is_complete
               : step.member == nullptr || step.member->role == MemberRole::kField;
  }

  void EnterVirtualBases(const Type& complete, int64_t offset, Strides strides) {
    for (const VirtualBase& base : PlaceVirtualBases(types_, complete)) {
      PathStep step = StepInto(*base.member, offset);
      step.offset = offset - static_cast<int64_t>(base.offset);
      if (step.offset >= 0) Enter(step, strides, /*is_last=*/false);
    }
  }

  void EnterMember(const Member& member, int64_t offset, Strides strides, bool is_last) {
    Enter(StepInto(member, offset), strides, is_last);
  }

  // Compilers read bit-fields by whole words, so any within the width may be meant.
  void EnterBitField(const Member& member, int64_t offset, Strides strides) {
    const auto first = static_cast<int64_t>(member.offset * 8 + member.first_bit);
    const int64_t end = (offset + std::clamp<int64_t>(probe_.width, 1, 8)) * 8;
    if (first >= end || first + member.bit_size <= offset * 8) return;
    path_.steps.push_back(StepInto(member, offset));
    Arrive(strides);
    path_.steps.pop_back();
  }

  PathStep StepInto(const Member& member, int64_t offset) const {
    return {.offset = offset - static_cast<int64_t>(member.offset),
            .member = &member,
            .type = types_.Canonical(member.type),
            .spelled = member.type};
  }

  void EnterArray(const Type& array, int64_t offset, Strides strides, bool is_last) {
    const auto element = static_cast<int64_t>(types_.SizeOf(array.target));
    if (element == 0) return;
    // Older code writes a flexible array with a length of one.
    const bool is_open = is_last && std::cmp_less_equal(array.size, element);
    if (!is_open && std::cmp_greater_equal(offset, array.size)) return;

    Strides left;
    bool is_indexed = offset < element && MayHaveFoldedIndex(element);
    for (const uint32_t stride : strides.terms()) {
      const bool walks = stride != 0 && Walks(stride, element) && (is_open || stride < array.size);
      is_indexed |= walks;
      if (!walks) left = left.With(stride);
    }
    const int64_t skipped = is_indexed ? offset - offset % element : 0;
    path_.offset -= skipped;
    Enter({.offset = offset % element,
           .index = is_indexed ? PathStep::kAnyIndex : offset / element,
           .type = types_.Canonical(array.target),
           .spelled = array.target},
          left, /*is_last=*/false);
    path_.offset += skipped;
  }

  // Beyond three unknown indexes, only their common divisor is kept. So any array whose elements
  // lie between that and the second stride in size may have one.
  bool MayHaveFoldedIndex(int64_t element) const {
    const Strides& all = probe_.strides;
    return all.is_folded != 0 && element < all.minor && element % all.rest == 0;
  }

  bool Walks(int64_t stride, int64_t element) const {
    return element != 0 &&
           (stride % element == 0 || (allows_partial_strides_ && element % stride == 0));
  }

  void Arrive(Strides strides) {
    const auto size = static_cast<int64_t>(types_[probe_.root].size);
    const auto walks_root = [&](uint32_t stride) { return Walks(stride, size); };
    const bool accounted =
        strides.empty() ? !must_index_root_ : std::ranges::all_of(strides.terms(), walks_root);
    const PathStep& leaf = path_.leaf();
    path_.ends_in_vptr = probe_.is_vptr && types_[leaf.type].kind == TypeKind::kDeclaration;
    const bool is_vptr = path_.ends_in_vptr || (probe_.is_vptr && types_.IsVptr(leaf.member));
    if (!accounted || (probe_.is_vptr && !is_vptr)) return;
    path_.indexes_root = !strides.empty();
    path_.has_partial_stride = allows_partial_strides_;
    is_capped_ |= found_.size() == kMaxPaths;
    if (!is_capped_) found_.push_back(path_);
  }

  const TypeGraph& types_;
  const Probe& probe_;
  const bool allows_partial_strides_;
  bool must_index_root_ = false;
  bool is_capped_ = false;
  int search_steps_ = 0;
  MemberPath path_;
  std::vector<MemberPath> found_;
};

// The element that a path's outermost unknown index starts from; 0 if it has none.
int64_t StartingElement(const TypeGraph& types, const MemberPath& path) {
  for (size_t i = 1; i < path.steps.size(); ++i) {
    if (path.steps[i].index == PathStep::kAnyIndex) {
      return path.steps[i - 1].offset / static_cast<int64_t>(types[path.steps[i].type].size);
    }
  }
  return 0;
}

// The paths into an array that starts up to `reach` elements after the probe's offset, or for a
// descending index ends just before it.
std::vector<MemberPath> InNeighbouringArray(const TypeGraph& types, const Probe& probe,
                                            int64_t reach) {
  const std::array strides = probe.strides.terms();
  for (int64_t bias = 1; bias <= reach; ++bias) {
    for (const int64_t stride : strides | std::views::reverse) {
      if (stride == 0) continue;
      const int64_t offset = probe.offset + (probe.strides.descends != 0 ? -stride : bias * stride);
      std::vector<MemberPath> paths =
          MemberSearch(types, probe, /*allows_partial_strides=*/false).At(offset);
      if (paths.empty() || paths.front().indexes_root) continue;
      if (probe.strides.descends != 0 || StartingElement(types, paths.front()) == 0) return paths;
    }
  }
  return {};
}

// Whether the stride is exactly the size of an element on the path, and not a multiple of it.
bool MatchesStride(const TypeGraph& types, const MemberPath& path, uint32_t stride) {
  return std::ranges::any_of(path.steps, [&](const PathStep& step) {
    return step.index == PathStep::kAnyIndex && types[step.type].size == stride;
  });
}

// The paths into an array of records of the stride's own size, whose index is off by a few.
std::vector<MemberPath> InArrayOfStride(const TypeGraph& types, const Probe& probe) {
  const int64_t stride = probe.strides.major;
  for (int64_t bias = 1; bias <= kMaxIndexBias; ++bias) {
    std::vector<MemberPath> paths = MemberSearch(types, probe, /*allows_partial_strides=*/false)
                                        .At(probe.offset + bias * stride);
    if (!paths.empty() && MatchesStride(types, paths.front(), stride)) return paths;
  }
  return {};
}

// Compilers turn `less ? node->left : node->right` into an index of 0 or 1 from the first link.
std::vector<MemberPath> InPairOfLinks(const TypeGraph& types, const Probe& probe) {
  constexpr uint32_t kLink = sizeof(uint64_t);
  if (probe.width != kLink || probe.strides != Strides::Of(kLink)) return {};
  std::vector<MemberPath> pair;
  for (const int64_t offset : {probe.offset, probe.offset + kLink}) {
    const Probe plain = {.root = probe.root, .width = kLink, .offset = offset};
    const std::vector<MemberPath> paths =
        MemberSearch(types, plain, /*allows_partial_strides=*/false).At(offset);
    if (paths.size() != 1 || paths[0].leaf().member == nullptr || paths[0].leaf().offset != 0)
      return {};
    const Type& link = types[paths[0].leaf().type];
    const Type& holder = types[paths[0].steps.end()[-2].type];
    if (!link.is_pointer() || types.Stripped(link.target).name != holder.name) return {};
    pair.push_back(paths[0]);
  }
  return pair;
}

size_t SharedSteps(const MemberPath& a, const MemberPath& b) {
  return std::ranges::mismatch(a.steps, b.steps, {}, &PathStep::member, &PathStep::member).in1 -
         a.steps.begin();
}

}  // namespace

uint64_t MemberPath::BitMask() const {
  const Member* member = leaf().member;
  if (member == nullptr || member->bit_size == 0) return 0;
  const uint64_t ones = LowBits(member->bit_size);
  const int64_t shift = member->first_bit - leaf().offset * 8;
  if (shift <= -64 || shift >= 64) return ~uint64_t{0};
  return shift >= 0 ? ones << shift : ones >> -shift;
}

std::string MemberPath::Text(const TypeGraph& types) const {
  std::string text;
  for (const PathStep& step : steps | std::views::drop(1)) {
    if (step.index == PathStep::kPayload) continue;
    if (step.member == nullptr) {
      text += step.index == PathStep::kAnyIndex ? "[]" : fmt::format("[{}]", step.index);
    } else if (step.member->name != StringId::kEmpty) {
      if (!text.empty()) text += '.';
      text += types.names[step.member->name];
    }
  }
  if (ends_in_vptr) text.append(text.empty() ? "" : ".").append(kVptrName);
  return text;
}

MemberPath WithPayload(const MemberPath& storage, const MemberPath& payload) {
  MemberPath path = storage;
  if (path.leaf().member == nullptr) path.steps.pop_back();  // One of the bytes.
  const size_t joint = path.steps.size();
  path.steps.insert(path.steps.end(), payload.steps.begin(), payload.steps.end());
  path.steps[joint].index = PathStep::kPayload;
  path.offset += payload.offset - payload.steps.front().offset;
  path.ends_in_vptr = payload.ends_in_vptr;
  return path;
}

std::vector<MemberPath> MembersAt(const TypeGraph& types, const Probe& probe) {
  std::vector<MemberPath> exact =
      MemberSearch(types, probe, /*allows_partial_strides=*/false).At(probe.offset);
  // A struct that ends in a flexible array is not kept in arrays itself: the stride is that
  // array's.
  if (!exact.empty() && exact.front().indexes_root &&
      (types[probe.root].flags & Type::kOpenEnded) != 0) {
    if (std::vector<MemberPath> paths = InNeighbouringArray(types, probe, 2); !paths.empty()) {
      return paths;
    }
  }
  // Any stride walks an array of small elements, so one that it matches nearby is likelier.
  if (probe.strides.major > sizeof(uint64_t) && !exact.empty() && !exact.front().indexes_root &&
      !MatchesStride(types, exact.front(), probe.strides.major)) {
    if (std::vector<MemberPath> paths = InArrayOfStride(types, probe); !paths.empty()) return paths;
  }
  if (probe.strides.empty() || (!exact.empty() && probe.strides.descends != 0)) return exact;
  if (exact.empty() || types[exact.front().leaf().type].size == 1) {
    if (std::vector<MemberPath> links = InPairOfLinks(types, probe); !links.empty()) return links;
  }
  // Of two arrays, the one whose start is nearer is likelier, and the other is an alternative.
  const int64_t reach =
      exact.empty() ? 2
                    : std::min<int64_t>(StartingElement(types, exact.front()) - 1, kMaxIndexBias);
  std::vector<MemberPath> paths = InNeighbouringArray(types, probe, reach);
  paths.insert(paths.end(), exact.begin(), exact.end());
  if (paths.size() > kMaxPaths) {
    paths.resize(kMaxPaths);
    paths.front().is_capped = true;
  }
  return paths.empty()
             ? MemberSearch(types, probe, /*allows_partial_strides=*/true).At(probe.offset)
             : paths;
}

std::vector<CoveredMember> MembersCovered(const TypeGraph& types, const MemberPath& first,
                                          uint32_t width) {
  if (const auto joint = std::ranges::find(first.steps, PathStep::kPayload, &PathStep::index);
      joint != first.steps.end()) {
    MemberPath payload{.steps = {joint, first.steps.end()},
                       .offset = static_cast<uint64_t>(joint->offset)};
    payload.steps.front().index = 0;
    const std::string storage = MemberPath{.steps = {first.steps.begin(), joint}}.Text(types) + ".";
    std::vector<CoveredMember> covered = MembersCovered(types, payload, width);
    for (CoveredMember& member : covered) member.path.insert(0, storage);
    return covered;
  }
  const bool is_complete = std::ranges::any_of(first.steps, [](const PathStep& step) {
    return step.member != nullptr && step.member->role == MemberRole::kVirtualBase;
  });
  const auto end = static_cast<int64_t>(first.offset + width);
  std::vector<CoveredMember> covered;
  // Returns where the member ends.
  const auto cover = [&](const MemberPath& path, int64_t offset) {
    const int64_t size =
        path.BitMask() != 0 ? 0 : static_cast<int64_t>(types[path.leaf().type].size);
    const int64_t next =
        offset + std::max<int64_t>(size - std::max<int64_t>(path.leaf().offset, 0), 1);
    std::string text = path.Text(types);
    auto member = std::ranges::find(covered, text, &CoveredMember::path);
    if (member == covered.end()) {
      member = covered.insert(member, {std::move(text), path.leaf().spelled,
                                       static_cast<uint32_t>(offset - first.offset)});
    }
    member->width += std::min(next, end) - offset;
    return next;
  };
  for (int64_t offset = cover(first, static_cast<int64_t>(first.offset)); offset < end;) {
    std::vector<MemberPath> paths = MembersAt(types, {.root = first.steps.front().type,
                                                      .width = 1,
                                                      .offset = offset,
                                                      .is_complete = is_complete});
    if (paths.empty()) {
      ++offset;
      continue;
    }
    // Stay in the union arm that the access starts in, and keep its unknown indexes unknown.
    MemberPath& path = *std::ranges::max_element(
        paths, {}, [&](const auto& arm) { return SharedSteps(first, arm); });
    for (size_t i = 0; i < SharedSteps(first, path); ++i) {
      if (first.steps[i].index == PathStep::kAnyIndex) path.steps[i].index = PathStep::kAnyIndex;
    }
    offset = cover(path, offset);
  }
  return covered;
}

}  // namespace typesight
