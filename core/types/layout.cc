#include "core/types/layout.h"

#include <algorithm>

#include "core/base/hash.h"

namespace typesight {
namespace {

// Far beyond real programs. Past them, a type is treated as opaque.
constexpr int kMaxLayoutDepth = 256;
constexpr size_t kMaxLayoutFields = 1'000'000;

constexpr uint64_t kMaxScalarAlignment = 16;

// The largest power of two up to `alignment` that divides `offset`.
uint32_t AlignmentAt(uint64_t offset, uint64_t alignment) {
  const uint64_t bits = offset | alignment;
  return static_cast<uint32_t>(bits & -bits);
}

// A place in a record.
struct BitPosition {
  uint64_t byte = 0;
  uint8_t bit = 0;

  auto operator<=>(const BitPosition&) const = default;
};

class LayoutBuilder {
 public:
  explicit LayoutBuilder(const TypeGraph& types) : types_(types) {}

  Layout Build(TypeId id) {
    const Type& type = types_.Stripped(id);
    if (type.is_record()) AddPadding(type, 0, AddFields(type, 0, 0), 0);
    return {.size = type.size,
            .alignment = AlignmentOf(id, 0),
            .is_union = type.kind == TypeKind::kUnion,
            .fields = std::move(fields_)};
  }

 private:
  uint32_t AlignmentOf(TypeId id, int depth) {
    if (depth > kMaxLayoutDepth) return 1;
    if (const auto known = alignments_.find(id); known != alignments_.end()) return known->second;
    const uint32_t alignment = ComputeAlignment(id, depth);
    return alignments_[id] = alignment;
  }

  uint32_t ComputeAlignment(TypeId id, int depth) {
    const Type& type = types_[id];
    if (type.stated_alignment != 0) return type.stated_alignment;
    if (type.is_record()) return RecordAlignment(type, depth);
    if (type.is_scalar()) {
      const bool is_complex =
          type.kind == TypeKind::kFloat && types_.names[type.name].starts_with("complex");
      return AlignmentAt(is_complex ? type.size / 2 : type.size, kMaxScalarAlignment);
    }
    if (type.kind == TypeKind::kDeclaration && type.canonical != id) {
      return AlignmentOf(type.canonical, depth + 1);
    }
    return type.target == TypeId::kVoid ? 1 : AlignmentOf(type.target, depth + 1);
  }

  uint32_t NaturalAlignment(const Member& member, int depth) {
    return member.stated_alignment != 0 ? member.stated_alignment
                                        : AlignmentOf(member.type, depth + 1);
  }

  uint32_t RecordAlignment(const Type& record, int depth) {
    uint32_t largest = 1;
    uint64_t misplaced = record.size;
    for (const Member& member : types_.MembersOf(record)) {
      if (!member.is_laid_out() && member.role != MemberRole::kVirtualBase) continue;
      const uint32_t natural = NaturalAlignment(member, depth);
      largest = std::max(largest, natural);
      if (member.is_laid_out() && member.bit_size == 0) misplaced |= member.offset % natural;
    }
    return AlignmentAt(misplaced, largest);
  }

  // Returns where the record's data ends, which a derived class may go on from.
  BitPosition AddFields(const Type& record, uint64_t start, uint16_t depth) {
    const uint32_t alignment =
        std::max<uint32_t>(record.stated_alignment, RecordAlignment(record, 0));
    BitPosition end{start};
    bool end_is_known = true;
    for (const Member& member : types_.MembersOf(record)) {
      if (!member.is_laid_out()) continue;
      const BitPosition begin{start + member.offset, member.first_bit};
      if (end_is_known) AddUnused(LayoutField::Role::kHole, end, begin, depth);
      end = std::max(end, AddMember(member, begin, alignment, depth));
      end_is_known = types_.Stripped(member.type).kind != TypeKind::kDeclaration;
    }
    return end_is_known ? end : BitPosition{start + record.size};
  }

  // Returns where the member's data ends.
  BitPosition AddMember(const Member& member, BitPosition begin, uint32_t record_alignment,
                        uint16_t depth) {
    const Type& type = types_.Stripped(member.type);
    const bool is_base = member.role == MemberRole::kBase;
    fields_.push_back({
        .role = is_base ? LayoutField::Role::kBase : LayoutField::Role::kMember,
        .member = &member,
        .offset = begin.byte,
        .size = member.bit_size == 0 ? type.size : 0,
        .alignment = std::min(NaturalAlignment(member, 0), record_alignment),
        .first_bit = member.first_bit,
        .bit_size = member.bit_size,
        .depth = depth,
    });
    if (member.bit_size != 0) {
      const unsigned bits = member.first_bit + member.bit_size;
      return {begin.byte + bits / 8, static_cast<uint8_t>(bits % 8)};
    }
    const bool is_open = type.is_record() && (is_base || member.name == StringId::kEmpty ||
                                              (type.flags & Type::kOpenEnded) != 0);
    if (is_open && depth < kMaxLayoutDepth && fields_.size() < kMaxLayoutFields) {
      const BitPosition end = AddFields(type, begin.byte, depth + 1);
      if (is_base) return end;
      AddPadding(type, begin.byte, end, depth + 1);
    }
    return {begin.byte + type.size};
  }

  void AddPadding(const Type& record, uint64_t start, BitPosition data_end, uint16_t depth) {
    const auto role =
        HasVirtualBases(record, 0) ? LayoutField::Role::kVirtualBases : LayoutField::Role::kPadding;
    AddUnused(role, data_end, {start + record.size}, depth);
  }

  bool HasVirtualBases(const Type& record, int depth) {
    if (const auto known = is_virtual_.find(&record); known != is_virtual_.end()) {
      return known->second;
    }
    const bool found = std::ranges::any_of(types_.MembersOf(record), [&](const Member& member) {
      return member.role == MemberRole::kVirtualBase ||
             (member.role == MemberRole::kBase && depth < kMaxLayoutDepth &&
              HasVirtualBases(types_.Stripped(member.type), depth + 1));
    });
    return is_virtual_[&record] = found;
  }

  // Adds up to three fields: the rest of a byte, whole bytes, and the start of a byte.
  void AddUnused(LayoutField::Role role, BitPosition from, BitPosition to, uint16_t depth) {
    while (from < to) {
      LayoutField& field = fields_.emplace_back(
          LayoutField{.role = role, .offset = from.byte, .first_bit = from.bit, .depth = depth});
      if (from.byte == to.byte) {
        field.bit_size = to.bit - from.bit;
        from = to;
      } else if (from.bit != 0) {
        field.bit_size = 8 - from.bit;
        from = {from.byte + 1};
      } else {
        field.size = to.byte - from.byte;
        from = {to.byte};
      }
    }
  }

  const TypeGraph& types_;
  absl::flat_hash_map<TypeId, uint32_t> alignments_;
  absl::flat_hash_map<const Type*, bool> is_virtual_;
  std::vector<LayoutField> fields_;
};

}  // namespace

Layout LayoutOf(const TypeGraph& types, TypeId id) { return LayoutBuilder(types).Build(id); }

uint64_t LayoutHasher::Hash(TypeId id, int depth) {
  id = types_.Canonical(id);
  const Type& type = types_[id];
  uint64_t hash = HashNumbers(type.kind, type.size);
  if ((!type.is_record() && type.kind != TypeKind::kArray) || depth > kMaxLayoutDepth) return hash;
  if (const auto known = hashes_.find(id); known != hashes_.end()) return known->second;

  if (type.kind == TypeKind::kArray) hash = HashNumbers(hash, Hash(type.target, depth + 1));
  for (const Member& member : types_.MembersOf(type)) {
    if (member.role == MemberRole::kVirtualMethod) continue;
    hash = HashNumbers(hash, member.role, HashText(types_.names[member.name]), member.offset,
                       member.first_bit, member.bit_size, Hash(member.type, depth + 1));
  }
  return hashes_[id] = hash;
}

}  // namespace typesight
