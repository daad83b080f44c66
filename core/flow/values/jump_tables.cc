#include "core/flow/values/jump_tables.h"

#include <algorithm>
#include <optional>

namespace typesight {
namespace {

// Far more cases than a real `switch` has. They bound the work on data that only looks like a
// table.
constexpr uint64_t kMaxEntries = 4096;
constexpr size_t kMaxTableEdges = 1 << 18;

// The destination is base + entry × scale.
struct Dispatch {
  InstructionIndex jump = 0;
  OperationIndex load = 0;
  Address table = 0;
  Address base = 0;
  int64_t scale = 1;
  uint16_t entry_size = 0;
  bool is_signed = false;
};

std::optional<Dispatch> Recognize(const FunctionContext& context, const Values& values,
                                  Value destination) {
  Dispatch dispatch{.base = static_cast<Address>(destination.offset)};
  const Node* node = &values[destination.node];
  constexpr int kMaxSteps = 4;  // An entry is widened, scaled and added to its base.
  for (int depth = 0; depth < kMaxSteps && node->kind != NodeKind::kLoad; ++depth) {
    if (node->kind == NodeKind::kLinear && (node->a.is_constant() || node->b.is_constant())) {
      dispatch.scale *= node->a.is_constant() ? node->b_factor : node->a_factor;
      node = &values[node->a.is_constant() ? node->b.node : node->a.node];
    } else if (node->kind == NodeKind::kNarrow && node->a.offset == 0) {
      dispatch.is_signed = true;
      node = &values[node->a.node];
    }
  }
  if (node->kind != NodeKind::kLoad) return std::nullopt;
  const Operation& load = context.body.operations[node->operation];
  const Progression& index = values[node->a.node].number;
  dispatch.load = node->operation;
  dispatch.table = node->a.Plus(index.start).offset;
  dispatch.entry_size = load.width;
  dispatch.is_signed |= load.data == DataClass::kSigned;
  const Section* section = context.image().SectionAt(dispatch.table);
  const bool is_table = section != nullptr && section->has_contents != 0 &&
                        section->kind != SectionKind::kGot && !node->a.is_constant() &&
                        std::has_single_bit(load.width) && load.width <= 8;
  return is_table ? std::optional(dispatch) : std::nullopt;
}

// The range check that guards a switch ends the block before it.
std::optional<uint64_t> CheckedLength(const FunctionContext& context, const ControlFlow& flow,
                                      const Values& values, InstructionIndex jump) {
  const Block& block = flow.blocks()[flow.BlockOf(jump)];
  if (block.predecessor_count == 0) return std::nullopt;
  const Block& guard = flow.blocks()[flow.PredecessorsOf(block).front()];
  const Body& body = context.body;
  for (OperationIndex index = body.instructions[guard.end - 1].end_operation();
       index-- > body.instructions[guard.begin].first_operation;) {
    if (body.operations[index].code != Opcode::kCompare) continue;
    const Value limit = values.operands[index].address;
    if (limit.node != NodeId::kZero || limit.offset <= 0) break;
    return limit.offset + 1;
  }
  return std::nullopt;
}

std::optional<Address> DestinationOf(const Image& image, const Dispatch& dispatch, Address slot) {
  if (dispatch.entry_size == 8) {
    const std::optional<Address> entry = image.PointerAt(slot);
    return entry ? std::optional(dispatch.base + *entry) : std::nullopt;
  }
  ByteReader reader(image.BytesAt(slot));
  uint64_t entry = reader.Sized(dispatch.entry_size);
  if (reader.overran()) return std::nullopt;
  if (dispatch.is_signed) entry = SignExtend(entry, 8 * dispatch.entry_size);
  return dispatch.base + entry * dispatch.scale;
}

// Sorted by table.
std::vector<Dispatch> FindDispatches(const FunctionContext& context, const ControlFlow& flow,
                                     const Values& values) {
  const Body& body = context.body;
  std::vector<Dispatch> dispatches;
  for (const Block& block : flow.blocks()) {
    const Instruction& last = body.instructions[block.end - 1];
    const Operation* transfer = body.TransferOf(last);
    if (transfer == nullptr || transfer->code != Opcode::kJump ||
        transfer->sum.base == kNoRegister) {
      continue;
    }
    const Value destination = values.operands[last.end_operation() - 1].address;
    const auto consider = [&](Value value) {
      if (std::optional<Dispatch> dispatch = Recognize(context, values, value)) {
        dispatch->jump = block.end - 1;
        dispatches.push_back(*dispatch);
      }
    };
    consider(destination);
    for (const MergeInput& input : values.InputsOf(values[destination.node])) consider(input.value);
  }
  std::ranges::stable_sort(dispatches, {}, &Dispatch::table);
  return dispatches;
}

// Follows the table's entries up to `end`, or to the first that leads out of the function.
void AddTableEdges(const FunctionContext& context, const Dispatch& dispatch, Address end,
                   std::vector<Edge>& edges) {
  const Body& body = context.body;
  for (Address slot = dispatch.table; slot < end && edges.size() < kMaxTableEdges;
       slot += dispatch.entry_size) {
    const std::optional<Address> destination = DestinationOf(context.image(), dispatch, slot);
    const InstructionIndex target = destination ? body.At(*destination) : kNowhere;
    if (target != kNowhere) {
      edges.push_back({dispatch.jump, target});
    } else if (std::ranges::count(body.code, destination.value_or(0), &AddressRange::end) == 0) {
      break;  // A case that cannot happen may point just past the code.
    }
  }
}

}  // namespace

bool JumpTables::Extend(const FunctionContext& context, const ControlFlow& flow,
                        const Values& values) {
  const std::vector<Dispatch> dispatches = FindDispatches(context, flow, values);
  const size_t edges_before = edges.size();
  const size_t jumps_before = jumps.size();
  for (const Dispatch& dispatch : dispatches) {
    if (std::ranges::count(std::span(jumps).first(jumps_before), dispatch.jump) != 0) continue;
    // An interpreter ends each case with a jump through one table. Sending them all through the
    // first keeps the edges from growing as the square of the cases.
    if (const auto hub = hubs.find(dispatch.table); hub != hubs.end()) {
      if (hub->second != dispatch.jump) edges.push_back({dispatch.jump, hub->second});
      loads.push_back(dispatch.load);
      jumps.push_back(dispatch.jump);
      continue;
    }
    // Wide entries soon show where a table ends; narrow ones always look valid.
    const std::optional<uint64_t> length =
        dispatch.entry_size >= 4 ? kMaxEntries
                                 : CheckedLength(context, flow, values, dispatch.jump);
    Address end = dispatch.table + std::min(length.value_or(0), kMaxEntries) * dispatch.entry_size;
    const auto next = std::ranges::upper_bound(dispatches, dispatch.table, {}, &Dispatch::table);
    if (next != dispatches.end()) end = std::min(end, next->table);

    const size_t first_edge = edges.size();
    AddTableEdges(context, dispatch, end, edges);
    is_capped |= edges.size() - first_edge >= kMaxEntries || edges.size() >= kMaxTableEdges;
    if (edges.size() == first_edge) continue;
    hubs.emplace(dispatch.table, dispatch.jump);
    loads.push_back(dispatch.load);
    jumps.push_back(dispatch.jump);
  }
  return edges.size() > edges_before;
}

}  // namespace typesight
