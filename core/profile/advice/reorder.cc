#include "core/profile/advice/reorder.h"

#include <algorithm>

#include "core/base/bits.h"
#include "core/profile/advice/type_usage.h"

namespace typesight {
namespace {

using LaidField = v1::TypeLayout::Field;

constexpr ptrdiff_t kHoleLookahead = 256;

// Before C99, a flexible array was written with a length of 0 or 1.
bool MayBeFlexible(const LaidField& field) { return field.is_array() && field.array_length() <= 1; }

bool IsMember(const LaidField& field) { return field.role() == v1::TypeLayout::ROLE_MEMBER; }

// Whether the field is such an array, or holds one. Whatever has no size may mark the end, too.
bool IsOpenEnded(const v1::TypeLayout& layout, int position) {
  const auto& fields = layout.fields();
  const auto end = std::find_if(fields.begin() + position + 1, fields.end(),
                                [](const LaidField& field) { return field.depth() == 0; });
  return std::any_of(fields.begin() + position, end, [](const LaidField& field) {
    return MayBeFlexible(field) || (IsMember(field) && BytesOf(field) == 0);
  });
}

// In bits, where a field goes if the struct is filled up to `end`.
uint64_t StartBit(const LaidField& field, uint64_t end) {
  const uint64_t unit = uint64_t{8} * std::max(1U, field.alignment());
  const bool is_packed = field.bit_size() > unit;
  const bool fits = field.bit_size() != 0 && (is_packed || end % unit + field.bit_size() <= unit);
  return fits ? end : AlignUp(end, unit);
}

uint64_t BitsOf(const LaidField& field) {
  return field.bit_size() != 0 ? field.bit_size() : 8 * field.size();
}

class Arranger {
 public:
  Arranger(const v1::TypeLayout& layout, std::span<const FieldBlock> blocks)
      : old_(layout), blocks_(blocks) {
    result_.offsets.resize(blocks.size());
    result_.layout.mutable_type()->set_name(layout.type().name());
    result_.layout.set_alignment(std::max(1U, layout.alignment()));
  }

  void KeepFront() {
    for (size_t block = 0; block < blocks_.size(); ++block) {
      if (blocks_[block].pin != FieldBlock::Pin::kFront) {
        // C++ may put members in a base's tail padding.
        end_ = std::min(end_, 8 * blocks_[block].offset);
        return;
      }
      result_.offsets[block] = blocks_[block].offset;
      for (const int field : blocks_[block].fields) {
        Append(old_.fields(field),
               8 * old_.fields(field).offset() + old_.fields(field).first_bit());
      }
    }
  }

  void PlaceInOrder(std::vector<int> order) {
    for (auto next = order.begin(); next != order.end(); ++next) {
      const uint64_t start = StartBit(old_.fields(blocks_[*next].fields.front()), end_);
      const auto horizon = next + std::min(kHoleLookahead, order.end() - next);
      const auto filler = std::find_if(next + 1, horizon, [&](int block) {
        return blocks_[block].size != 0 && EndIfPlaced(block) <= start;
      });
      if (filler != horizon) std::rotate(next, filler, filler + 1);
      Place(*next, 1);
    }
  }

  void Place(int block, uint32_t alignment) {
    for (const int position : blocks_[block].fields) {
      LaidField field = old_.fields(position);
      const bool is_first = position == blocks_[block].fields.front();
      const uint64_t start = StartBit(
          field, is_first && alignment > 1 ? AlignUp(end_, uint64_t{8} * alignment) : end_);
      if (is_first) {
        result_.offsets[block] = start / 8;
        field.set_alignment(std::max(field.alignment(), alignment));
      }
      Append(std::move(field), start);
    }
    result_.layout.set_alignment(std::max(result_.layout.alignment(), alignment));
  }

  Arrangement Finish() && {
    const uint64_t size = AlignUp(AlignUp(end_, 8) / 8, result_.layout.alignment());
    AddUnused(v1::TypeLayout::ROLE_PADDING, size);
    result_.layout.mutable_type()->set_size(size);
    return std::move(result_);
  }

 private:
  uint64_t EndIfPlaced(int block) const {
    uint64_t end = end_;
    for (const int field : blocks_[block].fields) {
      end = StartBit(old_.fields(field), end) + BitsOf(old_.fields(field));
    }
    return end;
  }

  void AddUnused(v1::TypeLayout::Role role, uint64_t up_to) {
    const uint64_t from = AlignUp(end_, 8) / 8;
    if (up_to <= from) return;
    LaidField& unused = *result_.layout.add_fields();
    unused.set_role(role);
    unused.set_offset(from);
    unused.set_size(up_to - from);
  }

  void Append(LaidField field, uint64_t start) {
    AddUnused(v1::TypeLayout::ROLE_HOLE, start / 8);
    field.set_offset(start / 8);
    field.set_first_bit(start % 8);
    end_ = std::max(end_, start + BitsOf(field));
    *result_.layout.add_fields() = std::move(field);
  }

  const v1::TypeLayout& old_;
  std::span<const FieldBlock> blocks_;
  Arrangement result_;
  uint64_t end_ = 0;  // In bits.
};

}  // namespace

std::vector<FieldBlock> BlocksOf(const v1::TypeLayout& layout) {
  std::vector<FieldBlock> blocks;
  bool is_in_bits = false;
  bool is_in_tail = false;  // What follows a member with a flexible array is that array's room.
  for (int n = 0; n < layout.fields_size(); ++n) {
    const LaidField& field = layout.fields(n);
    is_in_tail |= field.depth() != 0 && field.is_array() && field.array_length() == 0;
    if (field.depth() != 0 || field.role() == v1::TypeLayout::ROLE_HOLE ||
        field.role() == v1::TypeLayout::ROLE_PADDING) {
      continue;
    }
    const bool goes_on = std::exchange(is_in_bits, field.bit_size() != 0) && is_in_bits;
    if (blocks.empty() || (!goes_on && !is_in_tail)) blocks.push_back({.offset = field.offset()});
    FieldBlock& block = blocks.back();
    block.fields.push_back(n);
    block.size = field.offset() + BytesOf(field) - block.offset;
    block.alignment = std::max(block.alignment, field.alignment());
    if (field.role() == v1::TypeLayout::ROLE_VIRTUAL_BASES) block.pin = FieldBlock::Pin::kBack;
    if (field.role() == v1::TypeLayout::ROLE_BASE || field.name() == "_vptr") {
      for (FieldBlock& earlier : blocks) earlier.pin = FieldBlock::Pin::kFront;
    }
  }
  if (!blocks.empty() && blocks.back().pin == FieldBlock::Pin::kNone &&
      IsOpenEnded(layout, blocks.back().fields.front())) {
    blocks.back().pin = FieldBlock::Pin::kBack;
  }
  return blocks;
}

Arrangement Arrange(const v1::TypeLayout& layout, std::span<const FieldBlock> blocks,
                    std::vector<int> order, std::span<const int> apart, uint32_t line_size) {
  Arranger arranger(layout, blocks);
  arranger.KeepFront();
  arranger.PlaceInOrder(std::move(order));
  for (const int block : apart) arranger.Place(block, line_size);
  for (size_t block = 0; block < blocks.size(); ++block) {
    if (blocks[block].pin == FieldBlock::Pin::kBack) {
      arranger.Place(block, apart.empty() ? 1 : line_size);
    }
  }
  return std::move(arranger).Finish();
}

}  // namespace typesight
