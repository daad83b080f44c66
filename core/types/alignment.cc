#include "core/types/alignment.h"

#include <algorithm>
#include <bit>

namespace typesight {
namespace {

// Typedefs may lie between the levels of containment. Past this, a type is treated as bytes.
constexpr int kMaxAlignmentDepth = 2 * kMaxTypeHeight;
// Also the largest object that a CPU can update in one step.
constexpr uint32_t kMaxScalarAlignment = 16;
// The most that `#pragma pack` takes.
constexpr uint32_t kMaxPacking = 16;

// Only packing lets a bit-field cross from one unit of its declared type into the next.
bool CrossesItsUnit(const TypeGraph& types, const Member& field) {
  const uint64_t unit = types.SizeOf(field.type);
  return unit != 0 && field.offset % unit * 8 + field.first_bit + field.bit_size > unit * 8;
}

uint64_t EndOf(const TypeGraph& types, const Member& member) {
  return member.offset + (member.bit_size != 0 ? (member.first_bit + member.bit_size + 7U) / 8
                                               : types.SizeOf(member.type));
}

}  // namespace

uint32_t Alignments::Of(TypeId id, int depth) {
  if (depth > kMaxAlignmentDepth) return 1;
  if (const auto known = known_.find(id); known != known_.end()) return known->second;
  const uint32_t alignment = Compute(id, depth);
  return known_[id] = alignment;
}

uint32_t Alignments::Of(const Member& member, int depth) {
  return member.stated_alignment != 0 ? member.stated_alignment : Of(member.type, depth + 1);
}

uint32_t Alignments::Compute(TypeId id, int depth) {
  const Type& type = types_[id];
  if (type.stated_alignment != 0) return type.stated_alignment;
  if (type.is_record()) return OfRecord(type, depth);
  if (type.is_scalar()) return AlignmentAt(type.size, kMaxScalarAlignment);
  if (type.kind == TypeKind::kDeclaration && type.canonical != id) {
    return Of(type.canonical, depth + 1);
  }
  const uint32_t inherited = type.target == TypeId::kVoid ? 1 : Of(type.target, depth + 1);
  const uint64_t size = types_.SizeOf(id);
  const bool is_lock_free = type.kind == TypeKind::kQualifier && types_.NameOf(type) == "_Atomic" &&
                            std::has_single_bit(size) && size <= kMaxScalarAlignment;
  return is_lock_free ? std::max<uint32_t>(inherited, size) : inherited;
}

// A record is as aligned as its members, unless one of them or its own size is out of place. Then
// it is packed, and only as aligned as its padding proves.
uint32_t Alignments::OfRecord(const Type& record, int depth) {
  uint32_t natural = 1;
  uint32_t proven = 1;
  uint32_t allowed = AlignmentAt(record.size, 1U << 31);
  bool is_packed = false;
  uint64_t end = 0;
  for (const Member& member : types_.MembersOf(record)) {
    if (member.role == MemberRole::kVirtualBase) natural = std::max(natural, Of(member, depth));
    if (!member.is_laid_out()) continue;
    const uint32_t wanted = Of(member, depth);
    const uint32_t given = member.bit_size != 0 ? wanted : AlignmentAt(member.offset, wanted);
    // A record that is out of place may itself be packed, with nothing in it to show that.
    const bool is_record = types_[types_.ElementAt(member.type, 0, true).type].is_record();
    if (given == wanted || !is_record) natural = std::max(natural, given);
    if (given != wanted && !is_record) allowed = std::min(allowed, given);
    is_packed |= member.bit_size != 0 ? CrossesItsUnit(types_, member) : given != wanted;
    if (member.offset > end && member.offset - end < given && member.offset % given == 0) {
      proven = std::max<uint32_t>(proven, std::bit_ceil(member.offset - end + 1));
    }
    end = std::max(end, EndOf(types_, member));
  }
  if (!is_packed && natural <= allowed) return natural;
  const bool is_padded = proven > 1 || end < record.size;
  if (!is_padded) return 1;
  // One packed member leaves the others their alignment, which a wide hole before one shows.
  return AlignmentAt(record.size, std::max(std::min({natural, allowed, kMaxPacking}), proven));
}

}  // namespace typesight
