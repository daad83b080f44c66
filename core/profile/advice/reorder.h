// Lays a struct's members out in another order, as the System V ABIs would.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "typesight/v1/query_service.pb.h"

namespace typesight {

// Fields that move together: a member, an unnamed record, or a run of bit-fields.
struct FieldBlock {
  enum class Pin : uint8_t {
    kNone,
    kFront,  // A base or the vtable pointer.
    kBack,   // A trailing array, or the virtual bases.
  };

  std::vector<int> fields;  // Positions in the layout, of fields at depth 0.
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t alignment = 1;
  Pin pin = Pin::kNone;
};

std::vector<FieldBlock> BlocksOf(const v1::TypeLayout& layout);

struct Arrangement {
  v1::TypeLayout layout;          // Its fields at depth 0, with the unused room between them.
  std::vector<uint64_t> offsets;  // Of each block.
};

// Places the blocks that are not pinned in `order`, except that a later one may fill a hole. Those
// in `apart` then follow, each on cache lines of its own.
Arrangement Arrange(const v1::TypeLayout& layout, std::span<const FieldBlock> blocks,
                    std::vector<int> order, std::span<const int> apart, uint32_t line_size);

}  // namespace typesight
