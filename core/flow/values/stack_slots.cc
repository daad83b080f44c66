#include "core/flow/values/stack_slots.h"

#include <algorithm>

namespace typesight {
namespace {

// Each block has a state with a cell for each slot, so these two bound the memory of SSA
// construction.
constexpr size_t kMaxSlots = 160;
constexpr size_t kMaxCellsInAllBlocks = 1 << 20;
// How far a pointer is taken to reach into the frame, when no variable lies after its target.
constexpr int64_t kLargestUnnamedObject = 1 << 16;

}  // namespace

uint32_t StackSlots::Reset(size_t block_count) {
  values_.slot_cells.clear();
  values_.escaped.clear();
  escaped_cells_.clear();
  private_slots_.clear();

  variables_.clear();
  for (const Variable& variable : context_.info.variables) {
    for (const Location& location : context_.info.LocationsOf(variable)) {
      if (location.base != Location::Base::kFrameBase || location.is_value || location.indirect ||
          location.range.size() != 0 || location.piece_size != 0) {
        continue;
      }
      const uint64_t size = context_.types().SizeOf(variable.type);
      variables_.push_back({location.offset, WrappingAdd(location.offset, size)});
    }
  }
  std::ranges::sort(variables_, {}, &FrameRange::begin);

  const Abi& abi = context_.abi;
  std::vector<int64_t> displacements;
  for (const Operation& operation : context_.body.operations) {
    if (operation.accesses_memory() && operation.width == 8 &&
        (operation.sum.base == abi.stack_pointer || operation.sum.base == abi.frame_pointer)) {
      displacements.push_back(operation.sum.constant);
    }
  }
  std::ranges::sort(displacements);
  const size_t distinct = std::ranges::unique(displacements).begin() - displacements.begin();
  return cell_count_ =
             context_.body.register_count +
             std::min({distinct + distinct / 4, kMaxSlots, kMaxCellsInAllBlocks / block_count});
}

uint32_t StackSlots::Find(int64_t offset) const {
  const auto found = values_.slot_cells.find(offset);
  return found != values_.slot_cells.end() ? found->second : kNowhere;
}

uint32_t StackSlots::FindOrAdd(int64_t offset) {
  if (const uint32_t known = Find(offset); known != kNowhere) return known;
  const uint32_t cell = context_.body.register_count + values_.slot_cells.size();
  if (cell == cell_count_ || offset % 8 != 0) return kNowhere;
  values_.slot_cells.emplace(offset, cell);
  const auto reaches = [&](FrameRange range) { return range.Overlaps({offset, offset + 8}); };
  if (std::ranges::any_of(values_.escaped, reaches)) {
    escaped_cells_.push_back(cell);
  } else {
    private_slots_.push_back(offset);
  }
  return cell;
}

// A pointer reaches the variables that it points into. One to an unnamed object may reach as far
// as the next variable.
void StackSlots::Escape(int64_t offset, std::optional<int64_t> frame_base) {
  const auto is_known = [&](FrameRange range) { return range.Overlaps({offset, offset + 1}); };
  if (std::ranges::any_of(values_.escaped, is_known)) return;

  FrameRange reach = {offset, offset};
  int64_t next_variable = offset + kLargestUnnamedObject;
  for (const FrameRange& relative : frame_base ? std::span(variables_) : std::span<FrameRange>()) {
    const FrameRange variable = {relative.begin + *frame_base, relative.end + *frame_base};
    if (variable.begin > offset) {
      next_variable = variable.begin;
      break;
    }
    if (variable.end > offset) {
      reach = {std::min(reach.begin, variable.begin), std::max(reach.end, variable.end)};
    }
  }
  if (reach.end == offset) reach.end = next_variable;
  values_.escaped.push_back(reach);

  std::erase_if(private_slots_, [&](int64_t slot) {
    const bool is_reached = reach.Overlaps({slot, slot + 8});
    if (is_reached) escaped_cells_.push_back(values_.slot_cells.at(slot));
    return is_reached;
  });
}

}  // namespace typesight
