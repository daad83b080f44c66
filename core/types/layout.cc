#include "core/types/layout.h"

#include <algorithm>

#include "core/base/hash.h"
#include "core/types/alignment.h"

namespace typesight {
namespace {

// Far beyond real programs. Past them, a type is treated as opaque.
constexpr int kMaxLayoutDepth = 256;
constexpr size_t kMaxLayoutFields = 1'000'000;

// A place in a record.
struct BitPosition {
  uint64_t byte = 0;
  uint8_t bit = 0;

  auto operator<=>(const BitPosition&) const = default;
};

class LayoutBuilder {
 public:
  explicit LayoutBuilder(const TypeGraph& types) : types_(types), alignments_(types) {}

  Layout Build(TypeId id) {
    const Type& type = types_.Stripped(id);
    if (type.is_record()) AddPadding(type, 0, AddFields(type, 0, 0), 0);
    return {.size = type.size,
            .alignment = alignments_.Of(id),
            .is_union = type.kind == TypeKind::kUnion,
            .fields = std::move(fields_)};
  }

 private:
  // Returns where the record's data ends, which a derived class may go on from.
  BitPosition AddFields(const Type& record, uint64_t start, uint16_t depth) {
    const uint32_t alignment = alignments_.Of(record.canonical);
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
        .alignment = AlignmentAt(member.bit_size == 0 ? member.offset : 0,
                                 std::min(alignments_.Of(member), record_alignment)),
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
    const auto role = (record.flags & Type::kHasVirtualBases) != 0
                          ? LayoutField::Role::kVirtualBases
                          : LayoutField::Role::kPadding;
    AddUnused(role, data_end, {start + record.size}, depth);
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
  Alignments alignments_;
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
