// Promotes words of the stack frame to cells, as mem2reg does, so that a value keeps its identity
// through a spill and a reload. A simple escape analysis says which of those words a callee could
// change.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/flow/values/values.h"

namespace typesight {

class StackSlots {
 public:
  StackSlots(const FunctionContext& context, Values& values) : context_(context), values_(values) {}

  // Returns the number of cells, registers included. Slots beyond them are not followed.
  uint32_t Reset(size_t block_count);

  // The cell of the word at `offset` from the CFA, or kNowhere.
  uint32_t Find(int64_t offset) const;
  uint32_t FindOrAdd(int64_t offset);

  // Notes that the address at `offset` was taken. `frame_base` is where DWARF's frame base is.
  void Escape(int64_t offset, std::optional<int64_t> frame_base);

  std::span<const uint32_t> escaped_cells() const { return escaped_cells_; }

 private:
  const FunctionContext& context_;
  Values& values_;
  uint32_t cell_count_ = 0;
  std::vector<FrameRange> variables_;  // From the frame base, sorted.
  std::vector<uint32_t> escaped_cells_;
  std::vector<int64_t> private_slots_;
};

}  // namespace typesight
