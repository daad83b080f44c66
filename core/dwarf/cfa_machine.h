#pragma once

#include <elfutils/libdw.h>

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/dwarf/encoded_reader.h"
#include "core/program/image.h"

namespace typesight {

// Runs call frame instructions for the columns that we need: the CFA, the return address and the
// frame pointer. libdw would replay a function's instructions from the start for each row.
class CfaMachine {
 public:
  CfaMachine(const Dwarf_CIE& cie, uint8_t address_encoding, Register frame_pointer)
      : code_alignment_(cie.code_alignment_factor),
        data_alignment_(cie.data_alignment_factor),
        address_encoding_(address_encoding),
        columns_{cie.return_address_register, frame_pointer} {}

  // Appends the rules for `code`, starting from the state that the last run left.
  void Run(EncodedReader instructions, AddressRange code, std::vector<FrameRule>& rules);

 private:
  struct Cfa {
    uint64_t base = kNoRegister;
    int64_t offset = 0;
    bool is_expression = false;
  };

  using Slots = std::array<int, 2>;  // For each of `columns_`, as FrameRule has them.

  void Save(uint64_t column, int64_t offset);
  void SetSlot(uint64_t column, int slot);
  void Restore(uint64_t column);

  // Returns the address that the next instruction speaks of.
  Address Step(EncodedReader& instructions, Address address);
  FrameRule RuleFrom(Address address) const;

  uint64_t code_alignment_;
  uint64_t data_alignment_;  // Negative, as a rule, but products with it must be able to wrap.
  uint8_t address_encoding_;
  std::array<uint64_t, 2> columns_;
  Cfa cfa_;
  Slots slots_ = {};
  Slots initial_slots_ = {};
  std::vector<std::pair<Cfa, Slots>> remembered_;
};

}  // namespace typesight
