#include "core/flow/values/ssa_builder.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace typesight {
namespace {

// Each pass settles one more level of loop nesting. From here on all that loops could change is a
// phi.
constexpr int kMaxOptimisticPasses = 12;
// Enough for a stride to go round a loop and the loop around it.
constexpr int kProgressionPasses = 3;

Progression Scaled(const Values& values, Value value, int32_t factor) {
  const Progression& number = values[value.node].number;
  return {WrappingMultiply(WrappingAdd(value.offset, number.start), factor),
          number.strides.Times(factor)};
}

Progression SumOf(const Progression& a, const Progression& b) {
  return {WrappingAdd(a.start, b.start), a.strides.With(b.strides)};
}

// The largest number that is sure to divide it.
int64_t Divisor(const Progression& number) {
  return std::in_range<int32_t>(number.start)
             ? std::gcd<int64_t>(number.start, number.strides.Gcd())
             : 1;
}

}  // namespace

bool SsaBuilder::Build() {
  Reset();
  int pass = 0;
  for (; Pass(pass == 0) && pass < 2 * kMaxOptimisticPasses; ++pass) {
    if (pass == kMaxOptimisticPasses) std::ranges::fill(is_loop_phi_, 1);
  }
  RecordHistories();
  OrderUsedNodes();
  FindProgressions();
  return pass < 2 * kMaxOptimisticPasses;
}

void SsaBuilder::Reset() {
  const size_t block_count = flow_.blocks().size();
  cell_count_ = interpreter_.Reset(block_count);
  entries_.resize(block_count * cell_count_);
  exits_.resize(entries_.size());
  phis_.assign(entries_.size(), NodeId::kZero);
  is_loop_phi_.assign(entries_.size(), 0);
  state_.resize(cell_count_);
  ran_at_.assign(block_count, 0);
  checked_at_.assign(block_count, 0);
  clock_ = 0;

  values_.nodes.assign(Raw(NodeId::kFirstOwn), {});
  values_.nodes[Raw(NodeId::kZero)].number = values_.nodes[Raw(NodeId::kImage)].number = {0, {}};
  for (Register number = 0; number < context_.body.register_count; ++number) {
    values_.nodes.push_back(
        {.instruction = flow_.entry(), .cell = number, .kind = NodeKind::kEntry});
  }
}

// Returns whether any block had to be run.
bool SsaBuilder::Pass(bool is_first) {
  const uint32_t started = clock_;
  for (BlockIndex index = 0; index < flow_.blocks().size(); ++index) {
    const Block& block = flow_.blocks()[index];
    const auto has_changed = [&](BlockIndex other) {
      return std::max(ran_at_[other], other >= index ? ran_at_[index] : 0) > checked_at_[index];
    };
    if (!is_first && std::ranges::none_of(flow_.PredecessorsOf(block), has_changed)) continue;
    checked_at_[index] = clock_;

    Join(index, is_first, state_);
    const std::span<Value> entry = StateIn(entries_, index);
    if (!is_first && std::ranges::equal(state_, entry)) continue;
    std::ranges::copy(state_, entry.begin());
    const std::span<Value> exit = StateIn(exits_, index);
    std::ranges::copy(state_, exit.begin());
    interpreter_.Run(block, exit, /*records_history=*/false);
    ran_at_[index] = ++clock_;
  }
  return clock_ != started;
}

void SsaBuilder::StartRoot(BlockIndex index, std::span<Value> state) {
  const Abi& abi = context_.abi;
  const Block& block = flow_.blocks()[index];
  std::ranges::fill(state, Value{});
  const Body& body = context_.body;
  const bool is_padding = body.instructions[block.begin].first_operation ==
                          body.instructions[block.end - 1].end_operation();
  if (block.is_unreached && is_padding) return;
  for (Register number = 0; number < context_.body.register_count; ++number) {
    state[number] = block.is_unreached ? Phi(index, number) : Value{Values::EntryValueOf(number)};
  }
  if (!block.is_unreached) state[abi.stack_pointer] = {NodeId::kFrame, -abi.entry_cfa_offset};
  if (abi.toc_pointer != kNoRegister) {
    state[abi.toc_pointer] = {NodeId::kImage, static_cast<int64_t>(context_.image().traits().toc)};
  }
}

void SsaBuilder::Join(BlockIndex index, bool is_first, std::span<Value> state) {
  const Block& block = flow_.blocks()[index];
  const std::span<const BlockIndex> predecessors = flow_.PredecessorsOf(block);
  bool is_started = block.is_root;
  if (is_started) StartRoot(index, state);
  for (const BlockIndex other : predecessors) {
    if (other >= index) continue;
    const std::span<const Value> exit = StateIn(exits_, other);
    if (!std::exchange(is_started, true)) {
      std::ranges::copy(exit, state.begin());
      continue;
    }
    for (uint32_t cell = 0; cell < cell_count_; ++cell) {
      Value& value = state[cell];
      if (value == exit[cell] || exit[cell].node == NodeId::kDead || value.node == NodeId::kStale) {
        continue;
      }
      value = value.node == NodeId::kDead || exit[cell].node == NodeId::kStale ? exit[cell]
                                                                               : Phi(index, cell);
    }
  }

  // A loop's last block was computed from this block's old entry state, so it is compared with
  // that.
  const std::span<const Value> before = StateIn(entries_, index);
  for (const BlockIndex other : predecessors) {
    if (other < index || is_first) continue;
    const std::span<const Value> exit = StateIn(exits_, other);
    for (uint32_t cell = 0; cell < cell_count_; ++cell) {
      uint8_t& is_phi = is_loop_phi_[size_t{index} * cell_count_ + cell];
      is_phi |= exit[cell] != before[cell] && exit[cell].node != NodeId::kDead;
      if (is_phi == 0 || state[cell].node == NodeId::kStale) continue;
      const bool is_stale = exit[cell].node == NodeId::kStale;
      state[cell] = is_stale ? exit[cell] : Phi(index, cell);
    }
  }

  // The unwind tables know where the frame is when we have lost it.
  if (block.is_root || !IsAtKnownDepth(state[context_.abi.stack_pointer])) {
    const FrameRule* rule =
        context_.image().FrameRuleAt(context_.body.instructions[block.begin].address);
    if (rule != nullptr && rule->base < context_.body.register_count) {
      state[rule->base] = {NodeId::kFrame, -int64_t{rule->offset}};
    }
  }
}

Value SsaBuilder::Phi(BlockIndex index, uint32_t cell) {
  NodeId& id = phis_[size_t{index} * cell_count_ + cell];
  if (id == NodeId::kZero) {
    id = static_cast<NodeId>(values_.nodes.size());
    values_.nodes.push_back(
        {.instruction = flow_.blocks()[index].begin, .cell = cell, .kind = NodeKind::kMerge});
  }
  return {id};
}

void SsaBuilder::RecordHistories() {
  if (values_.histories.size() < cell_count_) values_.histories.resize(cell_count_);
  for (uint32_t cell = 0; cell < cell_count_; ++cell) values_.histories[cell].assign(1, {});
  std::ranges::fill(state_, Value{});
  for (const BlockIndex index : flow_.in_address_order()) {
    const Block& block = flow_.blocks()[index];
    const std::span<const Value> entry = StateIn(entries_, index);
    for (uint32_t cell = 0; cell < cell_count_; ++cell) {
      if (state_[cell] == entry[cell]) continue;
      values_.histories[cell].push_back({block.begin, state_[cell] = entry[cell]});
    }
    interpreter_.Run(block, state_, /*records_history=*/true);
  }
}

// Most phis are of registers that nobody reads, so only those that are used get their inputs.
void SsaBuilder::OrderUsedNodes() {
  std::vector<NodeId>& order = values_.order;
  order.clear();
  values_.merge_inputs.clear();
  const auto use = [&](Value value) {
    if (value.node >= NodeId::kFirstOwn &&
        !std::exchange(values_.nodes[Raw(value.node)].is_used, true)) {
      order.push_back(value.node);
    }
  };
  for (OperationIndex index = 0; index < values_.operands.size(); ++index) {
    const Operation& operation = context_.body.operations[index];
    if (operation.code < Opcode::kCompare) continue;
    use(values_.operands[index].address);
    if (operation.code != Opcode::kBranch && operation.code != Opcode::kJump) {
      use(values_.operands[index].data);
    }
  }
  std::ranges::for_each(values_.arguments, use);
  for (size_t next = 0; next < order.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
    Node& node = values_.nodes[Raw(order[next])];
    if (node.kind == NodeKind::kMerge) FindInputs(node);
    for (const MergeInput& input : values_.InputsOf(node)) use(input.value);
    use(node.a);
    use(node.b);
  }

  // Within an instruction: phis first, then the operations' nodes in the order they are needed.
  std::vector<std::pair<uint64_t, NodeId>> keyed;
  keyed.reserve(order.size());
  for (const NodeId id : order) {
    const Node& node = values_[id];
    const uint64_t within =
        node.operation == kNowhere ? 0 : uint64_t{node.operation} * 8 + node.rank + 1;
    keyed.emplace_back(uint64_t{flow_.PositionOf(node.instruction)} << 32 | within, id);
  }
  std::ranges::sort(keyed);
  std::ranges::transform(keyed, order.begin(), [](const auto& entry) { return entry.second; });
}

void SsaBuilder::FindInputs(Node& merge) {
  std::vector<MergeInput>& inputs = values_.merge_inputs;
  merge.first_input = inputs.size();
  const auto add = [&](MergeInput input) {
    const auto earlier = std::span(inputs).subspan(merge.first_input);
    if (input.value.node == NodeId::kDead ||
        std::ranges::count(earlier, input.value, &MergeInput::value) != 0) {
      return;
    }
    inputs.push_back(input);
  };
  if (merge.operation != kNowhere) {
    add({merge.a, merge.instruction});
    add({merge.b, merge.instruction});
  } else {
    const BlockIndex index = flow_.BlockOf(merge.instruction);
    if (merge.instruction == flow_.entry() && merge.cell < context_.body.register_count) {
      add({{Values::EntryValueOf(merge.cell)}, merge.instruction});
    }
    for (const BlockIndex other : flow_.PredecessorsOf(flow_.blocks()[index])) {
      add({StateIn(exits_, other)[merge.cell], flow_.blocks()[other].end - 1, other >= index});
    }
    // The inputs that close a loop go last. Most phis have none, and so need no buffer for that.
    const auto own = std::span(inputs).subspan(merge.first_input);
    const auto opens = [](const MergeInput& input) { return !input.closes_loop; };
    if (!std::ranges::is_partitioned(own, opens)) std::ranges::stable_partition(own, opens);
  }
  merge.input_count = inputs.size() - merge.first_input;
}

void SsaBuilder::FindProgressions() {
  const bool has_loops = std::ranges::any_of(values_.merge_inputs, &MergeInput::closes_loop);
  for (int pass = 0; pass < (has_loops ? kProgressionPasses : 1); ++pass) {
    for (const NodeId id : values_.order) {
      values_.nodes[Raw(id)].number = ProgressionOf(values_[id], pass == 0);
    }
  }
}

Progression SsaBuilder::ProgressionOf(const Node& node, bool is_first) const {
  const auto a = [&] { return Scaled(values_, node.a, node.a_factor); };
  const auto b = [&] { return Scaled(values_, node.b, node.b_factor); };
  switch (node.kind) {
    case NodeKind::kLinear:
      return SumOf(a(), b());
    case NodeKind::kNarrow:  // A constant that is added in 32 bits belongs to the index.
      return {0, Strides::Of(Divisor(a()))};
    case NodeKind::kProduct:
      return {0, Strides::Of(Divisor(a()) * Divisor(b()))};
    case NodeKind::kBits: {
      const Operation& operation = context_.body.operations[node.operation];
      if (operation.code != Opcode::kAnd || node.b.offset == 0) return {};
      const int64_t low_zeros = int64_t{1}
                                << std::min(std::countr_zero<uint64_t>(node.b.offset), 30);
      return {0, Strides::Of(low_zeros)};
    }
    case NodeKind::kMerge: {
      std::optional<Progression> merged;
      for (const MergeInput& input : values_.InputsOf(node)) {
        if (input.closes_loop && is_first) continue;
        const Progression other = Scaled(values_, input.value, 1);
        if (!merged) merged = other;
        merged->strides =
            merged->strides.With(other.strides).With(WrappingSubtract(other.start, merged->start));
        if (!input.closes_loop) merged->start = std::min(merged->start, other.start);
      }
      if (!merged || merged->strides.Gcd() == 1) return {};
      return *merged;
    }
    default:
      return {};
  }
}

}  // namespace typesight
