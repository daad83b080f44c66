#include "core/dwarf/location_reader.h"

#include <array>
#include <utility>

#include "core/base/bits.h"
#include "core/program/image.h"

namespace typesight {
namespace {

using Base = Location::Base;

bool IsConstant(const Location& term) { return term.base == Base::kZero && !term.indirect; }

// Reads the operand of an operator that pushes a number.
std::optional<uint64_t> ReadLiteral(uint8_t op, ByteReader& in) {
  if (op >= DW_OP_lit0 && op <= DW_OP_lit31) return op - DW_OP_lit0;
  if (op == DW_OP_constu) return in.Unsigned();
  if (op == DW_OP_consts) return in.Signed();
  if (op < DW_OP_const1u || op > DW_OP_const8s) return std::nullopt;
  const int size = 1 << (op - DW_OP_const1u) / 2;
  const uint64_t number = in.Sized(size);
  return (op - DW_OP_const1u) % 2 == 0 ? number : SignExtend(number, 8 * size);
}

std::optional<uint64_t> ReadRegister(uint8_t op, ByteReader& in) {
  if (op >= DW_OP_reg0 && op <= DW_OP_reg31) return op - DW_OP_reg0;
  return op == DW_OP_regx ? std::optional(in.Unsigned()) : std::nullopt;
}

// Runs an expression on symbols instead of numbers, one piece at a time.
class Evaluator {
 public:
  Evaluator(const LocationLists& lists, Bytes expression) : lists_(lists), in_(expression) {}

  void Run(AddressRange range, std::vector<Location>& locations) {
    uint64_t first_bit = 0;
    bool is_usable = true;
    for (bool is_last = false; !is_last;) {
      is_last = in_.done();
      const uint8_t op = is_last ? uint8_t{DW_OP_piece} : in_.Fixed<uint8_t>();
      if (op != DW_OP_piece && op != DW_OP_bit_piece) {
        is_usable &= Step(op);
        continue;
      }
      const uint64_t bits = is_last ? 0 : in_.Unsigned() * (op == DW_OP_piece ? 8 : 1);
      if (op == DW_OP_bit_piece) is_usable &= in_.Unsigned() == 0;
      if (is_usable && depth_ > 0 && first_bit % 8 == 0 && bits % 8 == 0 && !in_.overran()) {
        Location& location = locations.emplace_back(top());
        location.range = range;
        location.piece_offset = first_bit / 8;
        location.piece_size = bits / 8;
      }
      first_bit += bits;
      depth_ = 0;
      is_usable = true;
    }
  }

 private:
  // Returns false if the piece can no longer take the form of a Location.
  bool Step(uint8_t op) {
    if (const std::optional<uint64_t> number = ReadRegister(op, in_)) {
      return Push(Base::kRegister, *number, 0) && MarkValue();
    }
    if (op >= DW_OP_breg0 && op <= DW_OP_breg31) {
      return Push(Base::kRegister, op - DW_OP_breg0, in_.Signed());
    }
    if (const std::optional<uint64_t> number = ReadLiteral(op, in_)) {
      return Push(Base::kZero, 0, *number);
    }
    switch (op) {
      case DW_OP_bregx: {
        const uint64_t number = in_.Unsigned();
        return Push(Base::kRegister, number, in_.Signed());
      }
      case DW_OP_fbreg:
        return Push(Base::kFrameBase, 0, in_.Signed());
      case DW_OP_call_frame_cfa:
        return Push(Base::kCfa, 0, 0);
      case DW_OP_addr:
        return Push(Base::kZero, 0, in_.Sized(lists_.address_size()));
      case DW_OP_addrx:
      case DW_OP_constx:
      case DW_OP_GNU_addr_index:
      case DW_OP_GNU_const_index:
        return Push(Base::kZero, 0, lists_.IndexedAddress(in_.Unsigned()));
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value: {
        ByteReader inner(in_.Take(in_.Unsigned()));
        const std::optional<uint64_t> number = ReadRegister(inner.Fixed<uint8_t>(), inner);
        return number && inner.done() && Push(Base::kEntryValue, *number, 0);
      }
      case DW_OP_plus_uconst:
        return Add(in_.Unsigned());
      case DW_OP_plus:
      case DW_OP_minus:
        return Combine(op == DW_OP_minus);
      case DW_OP_deref:
        return depth_ > 0 && !std::exchange(top().indirect, true);
      case DW_OP_form_tls_address:
      case DW_OP_GNU_push_tls_address:
        return depth_ > 0 && IsConstant(top()) && Add(kThreadLocalBase);
      case DW_OP_stack_value:
        return MarkValue();
      case DW_OP_nop:
      case DW_OP_GNU_uninit:
        return true;
      default:
        SkipOperands(op);
        return false;
    }
  }

  // Later pieces may still be usable.
  void SkipOperands(uint8_t op) {
    switch (op) {
      case DW_OP_pick:
      case DW_OP_deref_size:
      case DW_OP_xderef_size:
        in_.Take(1);
        break;
      case DW_OP_bra:
      case DW_OP_skip:
        in_.Take(2);
        break;
      case DW_OP_GNU_parameter_ref:
        in_.Take(4);
        break;
      case DW_OP_implicit_value:
        in_.Take(in_.Unsigned());
        break;
      case DW_OP_implicit_pointer:
      case DW_OP_GNU_implicit_pointer:
        in_.Take(lists_.offset_size());
        in_.Signed();
        break;
      case DW_OP_regval_type:
      case DW_OP_GNU_regval_type:
      case DW_OP_deref_type:
      case DW_OP_GNU_deref_type:
        in_.Unsigned();
        [[fallthrough]];
      case DW_OP_convert:
      case DW_OP_GNU_convert:
        in_.Unsigned();
        break;
      default:
        if (op < DW_OP_dup || op > DW_OP_ne) {
          in_.Take(in_.rest().size());  // Its length is not known.
        }
    }
  }

  Location& top() { return stack_[depth_ - 1]; }

  bool Push(Base base, uint64_t dwarf_register, uint64_t offset) {
    if (depth_ == stack_.size()) return false;
    stack_[depth_++] = {.offset = static_cast<int64_t>(offset),
                        .dwarf_register = static_cast<uint16_t>(dwarf_register),
                        .base = base};
    return true;
  }

  bool Add(uint64_t number) {
    if (depth_ == 0) return false;
    int64_t& term = top().indirect ? top().addend : top().offset;
    term = WrappingAdd(term, number);
    return true;
  }

  bool Combine(bool subtracts) {
    if (depth_ < 2) return false;
    if (!subtracts && !IsConstant(top())) std::swap(top(), stack_[depth_ - 2]);
    const Location& right = stack_[--depth_];
    const auto number = static_cast<uint64_t>(right.offset);
    return IsConstant(right) && Add(subtracts ? -number : number);
  }

  bool MarkValue() {
    if (depth_ > 0) top().is_value = true;
    return depth_ > 0;
  }

  const LocationLists& lists_;
  ByteReader in_;
  std::array<Location, 3> stack_;
  size_t depth_ = 0;
};

std::optional<Bytes> BlockIn(Dwarf_Attribute* attribute) {
  Dwarf_Block block;
  const unsigned form = attribute->form;
  const bool is_block = form == DW_FORM_exprloc || form == DW_FORM_block ||
                        form == DW_FORM_block1 || form == DW_FORM_block2 || form == DW_FORM_block4;
  return is_block && dwarf_formblock(attribute, &block) == 0
             ? std::optional(Bytes(block.data, block.length))
             : std::nullopt;
}

}  // namespace

void ReadLocations(const LocationLists& lists, Dwarf_Attribute* attribute, bool has_views,
                   std::vector<Location>& locations) {
  if (const std::optional<Bytes> expression = BlockIn(attribute)) {
    return Evaluator(lists, *expression).Run({}, locations);
  }
  lists.ForEachEntry(attribute, [&](AddressRange range, Bytes expression) {
    if (has_views && range.size() == 0) ++range.end;
    if (range.begin < range.end) Evaluator(lists, expression).Run(range, locations);
  });
}

std::optional<uint64_t> ConstantIn(Dwarf_Attribute* attribute) {
  if (attribute == nullptr) return std::nullopt;
  const std::optional<Bytes> expression = BlockIn(attribute);
  if (Dwarf_Word number = 0; !expression) {
    return dwarf_formudata(attribute, &number) == 0 ? std::optional(number) : std::nullopt;
  }
  for (ByteReader in(*expression); !in.done();) {
    const auto op = in.Fixed<uint8_t>();
    if (op == DW_OP_plus_uconst) return in.Unsigned();
    if (op != DW_OP_dup && op != DW_OP_deref) return ReadLiteral(op, in);
  }
  return std::nullopt;
}

}  // namespace typesight
