#include "core/types/virtual_bases.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/base/bits.h"
#include "core/types/alignment.h"

namespace typesight {
namespace {

// The ABI appends each virtual base to the data so far, in the order of a depth-first walk over the
// bases. Its exceptions depend on what DWARF does not say, so a base is placed only if they make no
// difference.
class BasePlacer {
 public:
  explicit BasePlacer(const TypeGraph& types) : types_(types), alignments_(types) {}

  std::vector<VirtualBase> Place(const Type& complete) {
    Collect(complete);
    Extent whole = NonVirtualPartOf(complete);
    std::vector<VirtualBase> placed;
    for (const Member* member : bases_) {
      const Type& base = types_.Stripped(member->type);
      const Extent part = NonVirtualPartOf(base);
      // An empty base takes no room, and one with only a vtable pointer may share another's.
      const bool is_nearly_empty = part.is_dynamic && part.least == sizeof(uint64_t);
      if (!base.is_record() || part.least == 0 || is_nearly_empty) return {};
      const uint64_t earliest = AlignUp(whole.least, part.alignment);
      const uint64_t latest = AlignUp(whole.most, part.alignment);
      if (earliest == latest) placed.push_back({member, earliest});
      whole = {earliest + part.least, latest + part.most,
               std::max(whole.alignment, part.alignment)};
    }
    // A size that these rules do not explain, as after `#pragma pack`, puts all places in doubt.
    const bool explains_size = complete.size >= AlignUp(whole.least, whole.alignment) &&
                               complete.size <= AlignUp(whole.most, whole.alignment);
    return explains_size ? placed : std::vector<VirtualBase>();
  }

 private:
  // Where a class's own data end. What follows may reuse its padding, unless it is a POD.
  struct Extent {
    uint64_t least = 0;
    uint64_t most = 0;
    uint32_t alignment = 1;
    bool is_dynamic = false;
  };

  void Collect(const Type& record) {
    if ((record.flags & Type::kHasVirtualBases) == 0 || !walked_.insert(&record).second) return;
    std::vector<const Member*> direct;
    for (const Member& member : types_.MembersOf(record)) {
      if (member.role == MemberRole::kBase || member.role == MemberRole::kVirtualBase) {
        direct.push_back(&member);
      }
    }
    std::ranges::sort(direct, {}, &Member::base_position);
    for (const Member* member : direct) {
      const Type& base = types_.Stripped(member->type);
      const auto is_same = [&](const Member* other) {
        return &types_.Stripped(other->type) == &base;
      };
      if (member->role == MemberRole::kVirtualBase && std::ranges::none_of(bases_, is_same)) {
        bases_.push_back(member);
      }
      Collect(base);
    }
  }

  Extent NonVirtualPartOf(const Type& record) {
    if (const auto known = extents_.find(&record); known != extents_.end()) return known->second;
    Extent extent{.alignment = std::max<uint32_t>(record.stated_alignment, 1)};
    for (const Member& member : types_.MembersOf(record)) {
      if (!member.is_laid_out()) continue;
      const Type& type = types_.Stripped(member.type);
      const uint64_t size =
          member.bit_size != 0 ? (member.first_bit + member.bit_size + 7U) / 8 : type.size;
      const Extent part =
          !type.is_record() || member.role != MemberRole::kBase
              ? Extent{size, type.kind == TypeKind::kDeclaration ? record.size : size,
                       alignments_.Of(member), types_.IsVptr(&member)}
              : NonVirtualPartOf(type);
      extent = {std::max(extent.least, member.offset + part.least),
                std::max(extent.most, member.offset + part.most),
                std::max(extent.alignment, part.alignment), extent.is_dynamic || part.is_dynamic};
    }
    if (!extent.is_dynamic && extent.least != 0) extent.most = record.size;
    return extents_[&record] = extent;
  }

  const TypeGraph& types_;
  Alignments alignments_;
  std::vector<const Member*> bases_;
  absl::flat_hash_set<const Type*> walked_;
  absl::flat_hash_map<const Type*, Extent> extents_;
};

}  // namespace

std::vector<VirtualBase> PlaceVirtualBases(const TypeGraph& types, const Type& complete) {
  return BasePlacer(types).Place(complete);
}

}  // namespace typesight
