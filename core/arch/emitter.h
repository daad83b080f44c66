#pragma once

#include <bit>
#include <cstddef>
#include <utility>
#include <vector>

#include "core/arch/bits.h"
#include "core/arch/operation.h"

namespace typesight {

// Appends operations to a vector that it does not own. A result for kNoRegister is dropped, and
// kNoRegister as an input reads as 0, so a CPU's zero register needs no special case.
class Emitter {
 public:
  explicit Emitter(std::vector<Operation>& operations)
      : operations_(operations), first_(operations.size()) {}

  // How many it has appended.
  size_t size() const { return operations_.size() - first_; }

  void Append(const Operation& operation) { operations_.push_back(operation); }

  void Assign(Register target, Sum sum, uint16_t width = 8) {
    if (sum.index == kNoRegister) sum.scale = 1;
    if (sum.base == kNoRegister && sum.scale == 1) std::swap(sum.base, sum.index);
    Define({.code = Opcode::kAssign, .target = target, .width = width, .sum = sum});
  }

  // `value` is all 64 bits of the result. Where it fits, the operation is narrow, so that it is
  // not taken for an address in position-independent code.
  void Constant(Register target, uint64_t value) {
    Assign(target, {.constant = static_cast<int64_t>(value)},
           value != 0 && value <= LowBytes(4) ? 4 : 8);
  }

  // An address that the instruction works out from its own.
  void RelativeAddress(Register target, uint64_t address) {
    Assign(target, {.constant = static_cast<int64_t>(address)});
  }

  // Widens the low `width` bytes of `source`.
  void Extend(Register target, Register source, uint16_t width, bool is_signed) {
    Define({.code = Opcode::kAssign,
            .target = target,
            .data = is_signed ? DataClass::kSigned : DataClass::kAny,
            .width = width,
            .sum = {.base = source}});
  }

  void Multiply(Register target, Register left, Register right, uint16_t width = 8) {
    if (left == kNoRegister || right == kNoRegister) return Constant(target, 0);
    Define({.code = Opcode::kMultiply,
            .target = target,
            .width = width,
            .sum = {.base = left, .index = right}});
  }

  void ShiftLeft(Register target, Register source, unsigned count, uint16_t width = 8) {
    if (count > kMaxScaleShift) return Clobber(target);
    Assign(target, {.index = source, .scale = 1 << count}, width);
  }

  // target = (source & bits) << count. A mask of whole bytes is the widening of an index.
  void MaskAndShiftLeft(Register target, Register source, uint64_t bits, unsigned count,
                        uint16_t width, bool is_signed = false) {
    if (bits == LowBytes(width) >> count) return ShiftLeft(target, source, count, width);
    const Register masked = count == 0 ? target : kFirstScratch;
    if (bits == LowBytes(4) || (is_signed && (bits == LowBytes(2) || bits == LowBytes(1)))) {
      Extend(masked, source, std::popcount(bits) / 8, is_signed);
    } else {
      And(masked, source, bits, width);
    }
    if (count != 0) ShiftLeft(target, masked, count, width);
  }

  void ShiftRight(Register target, Register source, unsigned count, uint16_t width = 8) {
    And(target, source, LowBytes(width) >> count, width, count);
  }

  // With kNoRegister as the target, this is a test of those bits.
  void And(Register target, Register source, uint64_t bits, uint16_t width = 8,
           unsigned shift = 0) {
    if (source == kNoRegister) return Constant(target, 0);
    Append({.code = Opcode::kAnd,
            .target = target,
            .width = width,
            .shift = static_cast<uint8_t>(shift),
            .sum = {.base = source},
            .bits = bits & LowBytes(width)});
  }

  void Or(Register target, Register source, uint64_t bits, uint16_t width = 8) {
    if (source == kNoRegister) return Constant(target, bits & LowBytes(width));
    ChangeBits(Opcode::kOr, target, source, bits, width);
  }

  // kAnd or kOr of two registers, one of which may turn out to hold a constant.
  void MaskByRegister(Opcode code, Register target, Register left, Register right,
                      uint16_t width = 8) {
    if (left == kNoRegister || right == kNoRegister) return Clobber(target);
    Define({.code = code, .target = target, .width = width, .sum = {.base = left, .index = right}});
  }

  void Insert(Register target, Register source, uint64_t bits, uint16_t width = 8) {
    if (source == kNoRegister) return Clobber(target);
    ChangeBits(Opcode::kInsert, target, source, bits, width);
  }

  void Select(Register target, Sum choices, uint16_t width = 8) {
    Define({.code = Opcode::kSelect, .target = target, .width = width, .sum = choices});
  }

  void Clobber(Register target) { Define({.code = Opcode::kClobber, .target = target}); }

  void ClobberAll(RegisterSet targets) {
    for (; targets != 0; targets &= targets - 1) Clobber(std::countr_zero(targets));
  }

  void Compare(Register left, Sum right, uint16_t width = 8) {
    if (left == kNoRegister) return;
    Append({.code = Opcode::kCompare, .source = left, .width = width, .sum = right});
  }

  // Loads into or stores from `value`, which is kNoRegister for a zero register and for those that
  // are not general.
  void Access(Opcode code, Register value, Sum address, uint16_t width,
              DataClass data = DataClass::kAny) {
    const bool stores = code == Opcode::kStore;
    Append({.code = code,
            .target = stores ? kNoRegister : value,
            .source = stores ? value : kNoRegister,
            .data = data,
            .width = width,
            .sum = address});
  }

  void TransferTo(Opcode code, uint64_t address) {
    Transfer(code, {.constant = static_cast<int64_t>(address)});
  }

  void Transfer(Opcode code, Sum destination = {}) { Append({.code = code, .sum = destination}); }

  // The longest left shift that Sum::scale can express.
  static constexpr unsigned kMaxScaleShift = 30;

 private:
  void Define(const Operation& operation) {
    if (operation.target != kNoRegister) Append(operation);
  }

  void ChangeBits(Opcode code, Register target, Register source, uint64_t bits, uint16_t width) {
    Define({.code = code,
            .target = target,
            .width = width,
            .sum = {.base = source},
            .bits = bits & LowBytes(width)});
  }

  std::vector<Operation>& operations_;
  size_t first_;
};

}  // namespace typesight
