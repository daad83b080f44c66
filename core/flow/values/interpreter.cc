#include "core/flow/values/interpreter.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace typesight {
namespace {

constexpr uint64_t kPageSize = 4096;
constexpr uint64_t kAnchorReach = 0x8000;  // A section anchor or a TOC may lie this far outside.

struct Term {
  NodeId node;
  int64_t factor;
};

}  // namespace

Interpreter::Interpreter(const FunctionContext& context, Values& values)
    : context_(context), values_(values), slots_(context, values) {
  for (const Section& section : context.image().sections) {
    // The kernel's per-CPU variables start at 0, and look like any small number.
    if (section.kind <= SectionKind::kStubs || section.range.begin < kPageSize) continue;
    if (static_data_.end == 0) static_data_.begin = section.range.begin & ~(kPageSize - 1);
    static_data_.end = section.range.end + kAnchorReach;
  }
}

uint32_t Interpreter::Reset(size_t block_count) {
  nodes_by_operation_.assign(context_.body.operations.size() * kPurposes, NodeId::kZero);
  values_.operands.assign(context_.body.operations.size(), {});
  values_.arguments.clear();
  state_ = {};
  return slots_.Reset(block_count);
}

void Interpreter::Run(const Block& block, std::span<Value> state, bool records_history) {
  state_ = state;
  records_history_ = records_history;
  scratch_.fill({});
  const Body& body = context_.body;
  for (instruction_ = block.begin; instruction_ < block.end; ++instruction_) {
    const Instruction& instruction = body.instructions[instruction_];
    for (operation_ = instruction.first_operation; operation_ < instruction.end_operation();
         ++operation_) {
      values_.operands[operation_].instruction = instruction_;
      Step(body.operations[operation_], values_.operands[operation_]);
    }
  }
}

void Interpreter::Step(const Operation& operation, Operands& operands) {
  if (operation.accesses_memory()) return Access(operation, operands);
  if (operation.transfers_control()) return Transfer(operation, operands);
  if (operation.code == Opcode::kCompare) {
    operands.data = Get(operation.source);
    operands.address = Evaluate(operation.sum, operation.width);
    return;
  }
  operands.data = Compute(operation);
  Set(operation.target, operands.data);
}

Value Interpreter::Compute(const Operation& operation) {
  const Sum& sum = operation.sum;
  const Value base = Get(sum.base);
  switch (operation.code) {
    case Opcode::kAssign: {
      const Value value = Evaluate(sum, operation.width);
      if (operation.width >= 8 || value.is_constant()) return value;
      return Define(kOutput, {.a = value, .kind = NodeKind::kNarrow});
    }
    case Opcode::kMultiply: {
      Value left = base;
      Value right = Get(sum.index);
      if (left.node == NodeId::kZero) std::swap(left, right);
      if (right.node == NodeId::kZero && std::in_range<int32_t>(right.offset) &&
          operation.width >= 8) {
        return Combine({NodeId::kZero}, left, static_cast<int32_t>(right.offset), kOutput);
      }
      return Define(kOutput, {.a = left, .b = right, .kind = NodeKind::kProduct});
    }
    case Opcode::kSelect: {
      const Value other = Get(sum.index).Plus(sum.constant);
      if (operation.width < 8) break;
      return base == other ? base
                           : Define(kOutput, {.a = base, .b = other, .kind = NodeKind::kMerge});
    }
    case Opcode::kAnd:
    case Opcode::kOr:
    case Opcode::kInsert:
      return Mask(operation);
    default:
      break;
  }
  return Define(kOutput, {});
}

Value Interpreter::Mask(const Operation& operation) {
  Value value = Get(operation.sum.base);
  Value mask = operation.sum.index != kNoRegister
                   ? Get(operation.sum.index)
                   : Value{NodeId::kZero, static_cast<int64_t>(operation.bits)};
  if (mask.node != NodeId::kZero) std::swap(value, mask);
  if (mask.node != NodeId::kZero) {
    return Define(kOutput, operation.code == Opcode::kOr
                               ? Node{.a = value, .b = mask, .kind = NodeKind::kOr}
                               : Node{});
  }
  if (value.node != NodeId::kZero || operation.code == Opcode::kInsert) {
    return Define(kOutput, {.a = value, .b = mask, .kind = NodeKind::kBits});
  }
  // Large constants are built in pieces.
  const auto shifted =
      static_cast<int64_t>(static_cast<uint64_t>(value.offset) >> operation.shift % 64);
  return {NodeId::kZero,
          operation.code == Opcode::kOr ? value.offset | mask.offset : shifted & mask.offset};
}

void Interpreter::Access(const Operation& operation, Operands& operands) {
  const Value address = operands.address = Evaluate(operation.sum);
  const Value source =
      operation.source != kNoRegister ? Get(operation.source)
      : operation.stores_constant
          ? Constant(operation.bits, context_.image().traits().has_fixed_address != 0)
          : Value{NodeId::kStale};
  const bool is_frame =
      address.node == NodeId::kFrame && std::abs(address.offset / 1024) < kLargestFrame;
  const uint32_t slot =
      is_frame && operation.width == 8 ? slots_.FindOrAdd(address.offset) : kNowhere;

  if (operation.code == Opcode::kStore) {
    operands.data = source;
  } else {
    const bool is_known = slot != kNowhere && state_[slot].node != NodeId::kDead &&
                          state_[slot].node != NodeId::kStale;
    operands.data = is_known ? state_[slot] : Load(operation, address);
    if (slot != kNowhere) SetCell(slot, operands.data);
    Set(operation.target, operands.data);
  }
  if (operation.code == Opcode::kLoad) return;
  // A word that is stored at an unknown index may replace any pointer in an array of the frame.
  if (const Node& sum = values_[address.node];
      sum.kind == NodeKind::kLinear && operation.width >= 8 &&
      (sum.a.node == NodeId::kFrame || sum.b.node == NodeId::kFrame)) {
    for (const uint32_t cell : slots_.escaped_cells()) SetCell(cell, {NodeId::kStale});
  }
  if (!is_frame) return;
  if (slot != kNowhere) {
    // `add $8, 16(%rsp)` steps a spilled pointer: what it points to is still of the same type.
    const bool steps =
        operation.code == Opcode::kUpdate && operation.source == kNoRegister && operation.bits == 0;
    return SetCell(slot,
                   steps ? Combine(operands.data, Define(kSecondOutput, {}), 1, kStepped) : source);
  }
  for (int64_t word = address.offset & ~7; word < address.offset + operation.width; word += 8) {
    if (const uint32_t cell = slots_.Find(word); cell != kNowhere) SetCell(cell, {NodeId::kStale});
  }
}

Value Interpreter::Load(const Operation& operation, Value address) {
  const Image& image = context_.image();
  const Section* section = address.node == NodeId::kImage && operation.width == 8
                               ? image.SectionAt(address.offset)
                               : nullptr;
  if (section != nullptr && section->kind == SectionKind::kGot) {
    const Relocation* relocation = image.RelocationAt(address.offset);
    if (relocation != nullptr && relocation->kind <= RelocationKind::kThreadOffset) {
      return {NodeId::kImage, static_cast<int64_t>(relocation->target)};
    }
    const std::optional<Address> content =
        relocation == nullptr ? image.PointerAt(address.offset) : std::nullopt;
    if (content) return Constant(static_cast<int64_t>(*content), /*may_be_address=*/true);
  }
  return Define(kOutput, {.a = address, .kind = NodeKind::kLoad});
}

void Interpreter::Transfer(const Operation& operation, Operands& operands) {
  operands.address = Get(operation.sum.base).Plus(operation.sum.constant);
  operands.data = Get(context_.abi.result);
  const bool may_call = operation.code == Opcode::kCall || operation.sum.base != kNoRegister ||
                        context_.body.instructions[instruction_].callee != nullptr;
  if (!may_call) return;

  const std::span<const Register> registers = context_.signatures.registers();
  if (operands.first_argument == kNowhere) {
    operands.first_argument = values_.arguments.size();
    values_.arguments.resize(values_.arguments.size() + registers.size());
  }
  for (size_t i = 0; i < registers.size(); ++i) {
    values_.arguments[operands.first_argument + i] = state_[registers[i]];
  }
  if (operation.code == Opcode::kCall) Call(operands);
}

void Interpreter::Call(Operands& operands) {
  const Abi& abi = context_.abi;
  const Image& image = context_.image();
  const Node& pointer = values_[operands.address.node];
  if (pointer.kind == NodeKind::kLoad && pointer.a.node == NodeId::kImage) {
    const Relocation* slot = image.RelocationAt(pointer.a.offset);
    if (slot != nullptr && slot->kind == RelocationKind::kTlsDescriptor) {
      return Set(abi.result, operands.data = {NodeId::kImage, static_cast<int64_t>(slot->target)});
    }
  }

  const Function* callee = CalleeOf(context_, operands);
  const Summary summary =
      callee != nullptr ? context_.SummaryOf(*callee) : Summary{.clobbered = abi.caller_saved};
  const Value first = state_[abi.arguments.front()];
  const Relocation* tls = (summary.flags & Summary::kFindsThreadLocal) != 0
                              ? image.RelocationAt(first.offset)
                              : nullptr;
  operands.data = tls != nullptr ? Value{NodeId::kImage, static_cast<int64_t>(tls->target)}
                  : (summary.flags & Summary::kReturnsFirstArgument) != 0
                      ? first
                      : Define(kOutput, {.kind = NodeKind::kResult});

  const auto in_use = LowBits<RegisterSet>(context_.body.register_count);
  for (RegisterSet left = summary.clobbered & abi.caller_saved & in_use; left != 0;
       left &= left - 1) {
    const Register number = std::countr_zero(left);
    Set(number, number == abi.result          ? operands.data
                : number == abi.second_result ? Define(kSecondOutput, {})
                                              : Value{});
  }
  for (const uint32_t cell : slots_.escaped_cells()) SetCell(cell, {NodeId::kStale});
}

Value Interpreter::Evaluate(const Sum& sum, uint16_t width) {
  const bool is_fixed = context_.image().traits().has_fixed_address != 0;
  if (sum.base == kNoRegister && sum.index == kNoRegister) {
    return Constant(sum.constant, is_fixed || width >= 8);
  }
  Value value = Get(sum.base).Plus(sum.constant);
  if (sum.index != kNoRegister) value = Combine(value, Get(sum.index), sum.scale, kSum);
  if (value.node == NodeId::kZero) return Constant(value.offset, is_fixed);
  if (is_fixed && Constant(sum.constant, true).node == NodeId::kImage &&
      value.node != NodeId::kImage) {
    return Combine({NodeId::kImage}, value, 1, kStaticBase);
  }
  return value;
}

Value Interpreter::Constant(int64_t number, bool may_be_address) const {
  if (!may_be_address || !static_data_.Contains(number)) return {NodeId::kZero, number};
  // The page of the first constants may start in the code.
  const Section* section =
      context_.image().SectionAt(number % kPageSize == 0 ? number + kPageSize - 1 : number);
  return {
      section != nullptr && section->kind <= SectionKind::kStubs ? NodeId::kZero : NodeId::kImage,
      number};
}

// left + right × factor. Terms of one node merge, which finds the 24 in (i + i × 2) × 8.
Value Interpreter::Combine(Value left, Value right, int32_t factor, Purpose purpose) {
  // Compilers add to an index to reach an array inside a struct. What is subtracted from one is
  // the source's own `a[i - 256]`, and says nothing of where the array is.
  if (right.offset < 0 && factor > 1 && right.node >= NodeId::kFirstOwn &&
      right.node != left.node) {
    right = Define(kIndex, {.a = right, .kind = NodeKind::kNarrow});
  }
  const int64_t offset = WrappingAdd(left.offset, WrappingMultiply(right.offset, factor));
  if (right.node == NodeId::kZero) return {left.node, offset};
  if (left.node == NodeId::kFrame) Escape({left.node, offset});

  absl::InlinedVector<Term, 4> terms;
  const auto add = [&](NodeId node, int64_t times) {
    if (node == NodeId::kZero) return;
    // Two instructions may each widen one index.
    auto* same = std::ranges::find_if(terms, [&](const Term& term) {
      const Node& other = values_[term.node];
      return term.node == node ||
             (other.kind == NodeKind::kNarrow && values_[node].kind == NodeKind::kNarrow &&
              other.a == values_[node].a);
    });
    if (same == terms.end()) same = terms.insert(same, {node, 0});
    same->factor += times;
    if (same->factor == 0) terms.erase(same);
  };
  const auto add_expanded = [&](NodeId id, int64_t times) {
    const Node& node = values_[id];
    // A sum that stands alone may be a pointer that DWARF names, so it stays whole.
    if (node.kind != NodeKind::kLinear ||
        (times == 1 && node.b.node != NodeId::kZero && factor > 0)) {
      return add(id, times);
    }
    add(node.a.node, times * node.a_factor);
    add(node.b.node, times * node.b_factor);
  };
  add_expanded(left.node, 1);
  add_expanded(right.node, factor);
  const auto is_small = [](const Term& term) { return std::in_range<int32_t>(term.factor); };
  if (terms.size() > 2 || !std::ranges::all_of(terms, is_small)) {
    terms = {{left.node, 1}, {right.node, factor}};
  }

  if (terms.empty()) return {NodeId::kZero, offset};
  if (terms.size() == 1 && terms[0].factor == 1) return {terms[0].node, offset};
  terms.resize(2, {NodeId::kZero, 1});
  return Define(purpose, {.a = {terms[0].node},
                          .b = {terms[1].node},
                          .a_factor = static_cast<int32_t>(terms[0].factor),
                          .b_factor = static_cast<int32_t>(terms[1].factor),
                          .kind = NodeKind::kLinear})
      .Plus(offset);
}

Value Interpreter::Define(Purpose purpose, Node node) {
  node.instruction = instruction_;
  node.operation = operation_;
  node.rank = purpose;
  NodeId& id = nodes_by_operation_[operation_ * kPurposes + purpose];
  if (id == NodeId::kZero) {
    id = static_cast<NodeId>(values_.nodes.size());
    values_.nodes.push_back(node);
  } else {
    values_.nodes[Raw(id)] = node;
  }
  return {id};
}

void Interpreter::Escape(Value value) {
  if (value.node != NodeId::kFrame || std::abs(value.offset / 1024) >= kLargestFrame) return;
  const Location& base = context_.info.frame_base;
  const Value frame_base = base.base == Location::Base::kCfa ? Value{NodeId::kFrame, base.offset}
                           : base.dwarf_register < context_.body.register_count
                               ? state_[base.dwarf_register].Plus(base.offset)
                               : Value{};
  slots_.Escape(value.offset, frame_base.node == NodeId::kFrame ? std::optional(frame_base.offset)
                                                                : std::nullopt);
}

Value Interpreter::Get(Register number) const {
  if (number < kFirstScratch) return state_[number];
  if (number < kThreadPointer) return scratch_[number - kFirstScratch];
  return {number == kThreadPointer  ? NodeId::kThread
          : number == kPerCpuOffset ? NodeId::kPerCpu
          : number == kCurrentTask  ? NodeId::kCurrentTask
                                    : NodeId::kZero};
}

void Interpreter::Set(Register number, Value value) {
  const Abi& abi = context_.abi;
  if (number >= kFirstScratch) {
    if (number < kThreadPointer) scratch_[number - kFirstScratch] = value;
    return;
  }
  if (number == abi.toc_pointer) return;
  if (number == abi.stack_pointer) {
    if (!IsAtKnownDepth(value)) value = RecoverStackPointer(value);
  } else if (number != abi.frame_pointer) {
    Escape(value);
  }
  SetCell(number, value);
}

// The unwind tables know the depth after a loop that probes the pages of a large frame. After
// realignment or alloca they do not, and the stack goes on in a stretch of its own, far from the
// rest.
Value Interpreter::RecoverStackPointer(Value computed) const {
  const Instruction& instruction = context_.body.instructions[instruction_];
  const FrameRule* rule = context_.image().FrameRuleAt(instruction.address + instruction.length);
  if (rule != nullptr && rule->base == context_.abi.stack_pointer) {
    return {NodeId::kFrame, -int64_t{rule->offset}};
  }
  if (computed.node == NodeId::kFrame) return computed;
  return {NodeId::kFrame, -kLargestFrame - (int64_t{operation_} << 20)};
}

void Interpreter::SetCell(uint32_t cell, Value value) {
  if (records_history_ && state_[cell] != value) {
    values_.histories[cell].push_back({instruction_ + 1, value});
  }
  state_[cell] = value;
}

}  // namespace typesight
