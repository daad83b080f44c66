#pragma once

#include <bit>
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
    Define({.code = Opcode::kAssign, .target = target, .width = width, .sum = sum});
  }

  // `value` is all 64 bits of the result, however wide the instruction is.
  void Constant(Register target, uint64_t value) {
    Assign(target, {.constant = static_cast<int64_t>(value)});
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
    Assign(target, count == 0 ? Sum{.base = source} : Sum{.index = source, .scale = 1 << count},
           width);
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
