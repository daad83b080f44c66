#pragma once

#include <cstdint>
#include <vector>

#include "core/dwarf/encoded_reader.h"
#include "core/program/image.h"

namespace typesight {

// Runs call frame instructions for the one column that we need, the CFA. libdw would replay a
// function's instructions from the start for each row.
class CfaMachine {
 public:
  CfaMachine(uint64_t code_alignment, int64_t data_alignment, uint8_t address_encoding)
      : code_alignment_(code_alignment),
        data_alignment_(data_alignment),
        address_encoding_(address_encoding) {}

  // Appends the rules for `code`, starting from the state that the last run left.
  void Run(EncodedReader instructions, AddressRange code, std::vector<FrameRule>& rules);

 private:
  struct Cfa {
    uint64_t base = kNoRegister;
    int64_t offset = 0;
    bool is_expression = false;
  };

  // Returns the address that the next instruction speaks of.
  Address Step(EncodedReader& instructions, Address address);
  FrameRule RuleFrom(Address address) const;

  uint64_t code_alignment_;
  uint64_t data_alignment_;  // Negative, as a rule, but products with it must be able to wrap.
  uint8_t address_encoding_;
  Cfa cfa_;
  std::vector<Cfa> remembered_;
};

}  // namespace typesight
