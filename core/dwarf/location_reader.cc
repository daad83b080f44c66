#include "core/dwarf/location_reader.h"

#include <span>

#include "absl/container/inlined_vector.h"
#include "core/program/image.h"

namespace typesight {
namespace {

using Base = Location::Base;

bool IsConstant(const Location& term) { return term.base == Base::kZero && !term.indirect; }

std::optional<uint64_t> Literal(const Dwarf_Op& op) {
  if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return op.atom - DW_OP_lit0;
  if (op.atom == DW_OP_addr || (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts))
    return op.number;
  return std::nullopt;
}

std::optional<uint16_t> RegisterNamedBy(const Dwarf_Op& op) {
  if (op.atom >= DW_OP_reg0 && op.atom <= DW_OP_reg31) return op.atom - DW_OP_reg0;
  if (op.atom == DW_OP_regx) return op.number;
  return std::nullopt;
}

// Runs one piece of an expression on symbols instead of numbers.
class Evaluator {
 public:
  explicit Evaluator(Dwarf_Attribute* attribute) : attribute_(attribute) {}

  std::optional<Location> Run(std::span<Dwarf_Op> ops) {
    for (Dwarf_Op& op : ops) {
      if (!Step(op)) return std::nullopt;
    }
    return stack_.empty() ? std::nullopt : std::optional(stack_.back());
  }

 private:
  bool Step(Dwarf_Op& op) {
    if (const std::optional<uint16_t> number = RegisterNamedBy(op)) {
      return Push(Base::kRegister, *number, 0) && MarkValue();
    }
    if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
      return Push(Base::kRegister, op.atom - DW_OP_breg0, op.number);
    }
    if (const std::optional<uint64_t> number = Literal(op)) return Push(Base::kZero, 0, *number);
    switch (op.atom) {
      case DW_OP_bregx:
        return Push(Base::kRegister, op.number, op.number2);
      case DW_OP_fbreg:
        return Push(Base::kFrameBase, 0, op.number);
      case DW_OP_call_frame_cfa:
        return Push(Base::kCfa, 0, 0);
      case DW_OP_addrx:
      case DW_OP_constx:
      case DW_OP_GNU_addr_index:
      case DW_OP_GNU_const_index:
        return PushIndexed(op);
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value:
        return PushEntryValue(op);
      case DW_OP_plus_uconst:
        return Add(op.number);
      case DW_OP_plus:
      case DW_OP_minus:
        return Combine(op.atom == DW_OP_minus);
      case DW_OP_deref:
        return !stack_.empty() && !std::exchange(stack_.back().indirect, true);
      case DW_OP_form_tls_address:
      case DW_OP_GNU_push_tls_address:
        return !stack_.empty() && IsConstant(stack_.back()) && Add(kThreadLocalBase);
      case DW_OP_stack_value:
        return MarkValue();
      default:
        return op.atom == DW_OP_nop || op.atom == DW_OP_GNU_uninit;
    }
  }

  bool Push(Base base, uint64_t dwarf_register, uint64_t offset) {
    stack_.push_back({.offset = static_cast<int64_t>(offset),
                      .dwarf_register = static_cast<uint16_t>(dwarf_register),
                      .base = base});
    return true;
  }

  bool PushIndexed(Dwarf_Op& op) {
    Dwarf_Attribute entry;
    uint64_t number = 0;
    return dwarf_getlocation_attr(attribute_, &op, &entry) == 0 &&
           (dwarf_formaddr(&entry, &number) == 0 || dwarf_formudata(&entry, &number) == 0) &&
           Push(Base::kZero, 0, number);
  }

  bool PushEntryValue(Dwarf_Op& op) {
    Dwarf_Attribute inner;
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (dwarf_getlocation_attr(attribute_, &op, &inner) != 0 ||
        dwarf_getlocation(&inner, &ops, &count) != 0 || count != 1) {
      return false;
    }
    const std::optional<uint16_t> number = RegisterNamedBy(*ops);
    return number && Push(Base::kEntryValue, *number, 0);
  }

  bool Add(uint64_t number) {
    if (stack_.empty()) return false;
    int64_t& term = stack_.back().indirect ? stack_.back().addend : stack_.back().offset;
    term = static_cast<int64_t>(term + number);
    return true;
  }

  bool Combine(bool subtracts) {
    if (stack_.size() < 2) return false;
    if (!subtracts && !IsConstant(stack_.back()))
      std::swap(stack_.back(), stack_[stack_.size() - 2]);
    const Location right = stack_.back();
    stack_.pop_back();
    const auto number = static_cast<uint64_t>(right.offset);
    return IsConstant(right) && Add(subtracts ? -number : number);
  }

  bool MarkValue() {
    if (!stack_.empty()) stack_.back().is_value = true;
    return !stack_.empty();
  }

  Dwarf_Attribute* attribute_;
  absl::InlinedVector<Location, 3> stack_;
};

void ReadExpression(Dwarf_Attribute* attribute, std::span<Dwarf_Op> ops, AddressRange range,
                    std::vector<Location>& locations) {
  uint64_t first_bit = 0;
  while (!ops.empty()) {
    const auto piece = std::ranges::find_if(ops, [](const Dwarf_Op& op) {
      return op.atom == DW_OP_piece || op.atom == DW_OP_bit_piece;
    });
    const bool is_whole = piece == ops.end();
    const uint64_t bits = is_whole ? 0 : piece->number * (piece->atom == DW_OP_piece ? 8 : 1);
    std::optional<Location> location = Evaluator(attribute).Run({ops.begin(), piece});
    if (location && first_bit % 8 == 0 && bits % 8 == 0) {
      location->range = range;
      location->piece_offset = first_bit / 8;
      location->piece_size = bits / 8;
      locations.push_back(*location);
    }
    if (is_whole) return;
    first_bit += bits;
    ops = {piece + 1, ops.end()};
  }
}

}  // namespace

void ReadLocations(Dwarf_Attribute* attribute, std::vector<Location>& locations) {
  Dwarf_Addr base = 0;
  AddressRange range;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  ptrdiff_t next = 0;
  while ((next = dwarf_getlocations(attribute, next, &base, &range.begin, &range.end, &ops,
                                    &count)) > 0) {
    const bool is_everywhere = range == AddressRange{0, ~Address{0}};
    if (range.begin < range.end) {
      ReadExpression(attribute, {ops, count}, is_everywhere ? AddressRange{} : range, locations);
    }
  }
}

std::optional<uint64_t> ConstantIn(Dwarf_Attribute* attribute) {
  if (attribute == nullptr) return std::nullopt;
  if (Dwarf_Word number = 0; dwarf_formudata(attribute, &number) == 0) return number;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_getlocation(attribute, &ops, &count) != 0) return std::nullopt;
  for (const Dwarf_Op& op : std::span(ops, count)) {
    if (op.atom == DW_OP_plus_uconst) return op.number;
    if (const std::optional<uint64_t> number = Literal(op)) return number;
  }
  return std::nullopt;
}

}  // namespace typesight
