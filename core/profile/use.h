// Samples once they are resolved. These refer to answers and text that their maker keeps.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/profile/profile.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// The samples of one instruction.
struct Use {
  const v1::Answer* answer = nullptr;
  Cost cost;
  std::string_view binary;
  std::string_view function;  // The one in the symbol table, not an inlined one. May be empty.
  uint64_t function_offset = 0;
  std::string_view file;  // May be empty.
  uint32_t line = 0;
};

// One thread's samples of one member at one data address.
struct DataUse {
  const v1::Answer* answer = nullptr;  // It has a type.
  uint64_t address_space = 0;          // Equal addresses are the same memory only within one.
  uint64_t address = 0;
  uint32_t tid = 0;
  uint32_t cpu = 0;
  TouchCount count;
};

}  // namespace typesight
