// One function's scopes and variables, unpacked from the index for as long as they are needed.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/address.h"
#include "core/base/byte_stream.h"
#include "core/base/string_table.h"
#include "core/types/type_graph.h"

namespace typesight {

// One entry of a location list, or one piece of an entry, reduced to the form
//   base + offset          or, if `indirect`,          *(base + offset) + addend
struct Location {
  enum class Base : uint8_t {
    kRegister,
    kEntryValue,  // What the register held when the function was entered.
    kFrameBase,
    kCfa,
    kZero,  // `offset` is a constant or a static address.
  };

  AddressRange range;  // Empty if it holds throughout the variable's scope.
  int64_t offset = 0;
  int64_t addend = 0;
  uint32_t piece_offset = 0;    // The bytes of the variable that it describes.
  uint32_t piece_size = 0;      // 0 for all of them.
  uint16_t dwarf_register = 0;  // By RegisterNumber.
  Base base = Base::kRegister;
  bool indirect = false;
  bool is_value = false;  // The form is the variable's value, and not its address.
};

// The function itself, an inlined call, or a block that has variables.
struct Scope {
  uint32_t parent = 0;               // Earlier in FunctionInfo::scopes. The first is its own.
  StringId name = StringId::kEmpty;  // The function's plain name; empty for a block.
  uint32_t first_range = 0;
  uint32_t range_count = 0;
};

struct Variable {
  StringId name = StringId::kEmpty;
  TypeId type = TypeId::kVoid;
  uint32_t scope = 0;
  uint32_t first_location = 0;
  uint32_t location_count = 0;
  bool is_parameter = false;
};

// Strings are in DebugInfo::names.
struct FunctionInfo {
  Location frame_base;  // Its base is kCfa or kRegister.
  std::vector<Scope> scopes;
  std::vector<AddressRange> ranges;
  std::vector<Variable> variables;
  std::vector<Location> locations;

  std::span<const AddressRange> RangesOf(const Scope& scope) const {
    return std::span(ranges).subspan(scope.first_range, scope.range_count);
  }
  std::span<const Location> LocationsOf(const Variable& variable) const {
    return std::span(locations).subspan(variable.first_location, variable.location_count);
  }

  bool Covers(const Scope& scope, Address address) const;
  bool Holds(const Variable& variable, const Location& location, Address address) const;

  // The number of scopes around this one.
  int DepthOf(uint32_t scope) const;

  // The name of the function, perhaps an inlined one, that a scope is or lies in.
  StringId FunctionOf(uint32_t scope) const;

  void Clear();

  // Addresses are packed as distances from `entry`. Unpack reuses this object's memory.
  void Pack(Address entry, std::vector<uint8_t>& packed) const;
  void Unpack(Address entry, Bytes packed);
};

// A location in words: "in rbx", "at rsp+0x18", "at frame base-0x28", "equals rdi+0x10".
std::string DescribePlace(const Location& location, std::string (*register_name)(unsigned));
// The same, and for a piece its bytes: "bytes 8 to 15 in rsi".
std::string Describe(const Location& location, std::string (*register_name)(unsigned));

}  // namespace typesight
