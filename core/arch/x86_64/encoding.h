#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/byte_stream.h"

namespace typesight::x86_64 {

// The layout of an instruction, which is much cheaper to find than its meaning and is the same
// for instructions that are newer than Capstone.
struct Encoding {
  uint8_t length = 0;       // 0 if the bytes are no instruction, or stop short.
  uint8_t prefix_size = 0;  // The legacy prefixes and REX, which come before any other.

  // The bytes that are only ever added to an address: a memory operand's displacement or the
  // distance of a branch. Size 0 if there are none.
  uint8_t displacement_offset = 0;
  uint8_t displacement_size = 0;
};

Encoding ScanEncoding(Bytes code);

}  // namespace typesight::x86_64
