#include "core/dwarf/cfa_machine.h"

#include <cstdlib>
#include <tuple>
#include <utility>

namespace typesight {

void CfaMachine::Run(EncodedReader instructions, AddressRange code, std::vector<FrameRule>& rules) {
  Address address = code.begin;
  initial_slots_ = slots_;
  while (!instructions.done() && address < code.end) {
    const Address next = Step(instructions, address);
    if (next <= address) continue;
    rules.push_back(RuleFrom(address));
    address = next;
  }
  if (address < code.end) rules.push_back(RuleFrom(address));
}

FrameRule CfaMachine::RuleFrom(Address address) const {
  if (cfa_.is_expression || cfa_.base >= kMaxGeneralRegisters ||
      !std::in_range<int32_t>(cfa_.offset)) {
    return {address};
  }
  return {address, static_cast<int32_t>(cfa_.offset), static_cast<uint32_t>(cfa_.base), slots_[0],
          slots_[1]};
}

void CfaMachine::SetSlot(uint64_t column, int slot) {
  for (size_t n = 0; n < columns_.size(); ++n) {
    if (columns_[n] == column) slots_[n] = slot;
  }
}

void CfaMachine::Save(uint64_t column, int64_t offset) {
  const int64_t slot = offset / 8;
  const bool fits = offset % 8 == 0 && slot != 0 && std::abs(slot) < -FrameRule::kLost;
  SetSlot(column, fits ? static_cast<int>(slot) : FrameRule::kLost);
}

void CfaMachine::Restore(uint64_t column) {
  SetSlot(column, initial_slots_[column == columns_[0] ? 0 : 1]);
}

Address CfaMachine::Step(EncodedReader& instructions, Address address) {
  const auto byte = instructions.Fixed<uint8_t>();
  const auto factored = [&] {
    return static_cast<int64_t>(instructions.Signed() * data_alignment_);
  };
  // Three instructions keep an operand in their low six bits.
  switch (byte >= DW_CFA_advance_loc ? byte & 0xc0 : byte) {
    case DW_CFA_advance_loc:
      return address + (byte & 0x3f) * code_alignment_;
    case DW_CFA_advance_loc1:
      return address + instructions.Fixed<uint8_t>() * code_alignment_;
    case DW_CFA_advance_loc2:
      return address + instructions.Fixed<uint16_t>() * code_alignment_;
    case DW_CFA_advance_loc4:
      return address + instructions.Fixed<uint32_t>() * code_alignment_;
    case DW_CFA_set_loc:
      return instructions.Pointer(address_encoding_);

    case DW_CFA_def_cfa:
      cfa_ = {instructions.Unsigned(), static_cast<int64_t>(instructions.Unsigned())};
      break;
    case DW_CFA_def_cfa_sf:
      cfa_ = {instructions.Unsigned(), factored()};
      break;
    case DW_CFA_def_cfa_register:
      cfa_ = {instructions.Unsigned(), cfa_.offset};
      break;
    case DW_CFA_def_cfa_offset:
      cfa_.offset = static_cast<int64_t>(instructions.Unsigned());
      break;
    case DW_CFA_def_cfa_offset_sf:
      cfa_.offset = factored();
      break;
    case DW_CFA_def_cfa_expression:
      instructions.Take(instructions.Unsigned());
      cfa_.is_expression = true;
      break;
    case DW_CFA_remember_state:
      remembered_.emplace_back(cfa_, slots_);
      break;
    case DW_CFA_restore_state:
      std::tie(cfa_, slots_) = remembered_.empty() ? std::pair<Cfa, Slots>() : remembered_.back();
      if (!remembered_.empty()) remembered_.pop_back();
      break;

    // The rest say where registers are saved.
    case DW_CFA_offset:
      Save(byte & 0x3f, static_cast<int64_t>(instructions.Unsigned() * data_alignment_));
      break;
    case DW_CFA_offset_extended: {
      const uint64_t column = instructions.Unsigned();
      Save(column, static_cast<int64_t>(instructions.Unsigned() * data_alignment_));
      break;
    }
    case DW_CFA_offset_extended_sf: {
      const uint64_t column = instructions.Unsigned();
      Save(column, factored());
      break;
    }
    case DW_CFA_restore:
      Restore(byte & 0x3f);
      break;
    case DW_CFA_restore_extended:
      Restore(instructions.Unsigned());
      break;
    case DW_CFA_same_value:
      SetSlot(instructions.Unsigned(), FrameRule::kUnsaved);
      break;
    case DW_CFA_undefined:
      SetSlot(instructions.Unsigned(), FrameRule::kLost);
      break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
      SetSlot(instructions.Unsigned(), FrameRule::kLost);
      instructions.Take(instructions.Unsigned());
      break;
    case DW_CFA_GNU_negative_offset_extended:
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
      SetSlot(instructions.Unsigned(), FrameRule::kLost);
      [[fallthrough]];
    case DW_CFA_GNU_args_size:
      instructions.Unsigned();
      break;
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state:
      break;
    default:  // Its length is unknown, and so is all that follows.
      instructions.Take(instructions.rest().size());
      cfa_ = {};
  }
  return address;
}

}  // namespace typesight
