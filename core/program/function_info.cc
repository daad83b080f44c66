#include "core/program/function_info.h"

#include <fmt/format.h>

#include <algorithm>

namespace typesight {
namespace {

// A location starts with these bits, above its Base. Parts that they leave out are 0.
enum LocationBit : uint8_t {
  kBaseBits = 7,
  kIsValue = 8,
  kHasRange = 16,
  kHasOffset = 32,
  kIsUnusual = 64,  // Indirect, or a piece.
};

bool HasRegister(const Location& location) { return location.base <= Location::Base::kEntryValue; }

// Ranges are written as distances from `cursor`, where the one before ended.
void PackRange(AddressRange range, Address& cursor, ByteWriter& out) {
  out.Signed(static_cast<int64_t>(range.begin - cursor));
  out.Unsigned(range.size());
  cursor = range.end;
}

AddressRange UnpackRange(Address& cursor, ByteReader& in) {
  const Address begin = cursor + in.Signed();
  cursor = begin + in.Unsigned();
  return {begin, cursor};
}

void PackLocation(const Location& location, Address& cursor, ByteWriter& out) {
  const bool has_range = location.range.size() != 0;
  const bool is_unusual = location.indirect || location.piece_size != 0;
  out.Unsigned(Raw(location.base) | (location.is_value ? kIsValue : 0) |
               (has_range ? kHasRange : 0) | (location.offset != 0 ? kHasOffset : 0) |
               (is_unusual ? kIsUnusual : 0));
  if (HasRegister(location)) out.Unsigned(location.dwarf_register);
  if (has_range) PackRange(location.range, cursor, out);
  if (location.offset != 0) out.Signed(location.offset);
  if (!is_unusual) return;
  out.Unsigned(uint64_t{location.piece_size} * 2 + (location.indirect ? 1 : 0));
  out.Unsigned(location.piece_offset);
  if (location.indirect) out.Signed(location.addend);
}

// Each of the things that it counts takes a byte at least.
uint64_t Counted(uint64_t count, const ByteReader& in) {
  CheckSound(count <= in.rest().size());
  return count;
}

Location UnpackLocation(Address& cursor, ByteReader& in) {
  const uint64_t bits = in.Unsigned();
  Location location{.base = static_cast<Location::Base>(bits & kBaseBits),
                    .is_value = (bits & kIsValue) != 0};
  if (HasRegister(location)) location.dwarf_register = in.Unsigned();
  if ((bits & kHasRange) != 0) location.range = UnpackRange(cursor, in);
  if ((bits & kHasOffset) != 0) location.offset = in.Signed();
  if ((bits & kIsUnusual) == 0) return location;
  const uint64_t size_and_indirect = in.Unsigned();
  location.piece_size = size_and_indirect / 2;
  location.indirect = size_and_indirect % 2 != 0;
  location.piece_offset = in.Unsigned();
  if (location.indirect) location.addend = in.Signed();
  return location;
}

std::string WithOffset(const std::string& base, int64_t offset) {
  return offset == 0 ? base : fmt::format("{}{:+#x}", base, offset);
}

std::string DescribeSum(const Location& location, std::string (*register_name)(unsigned)) {
  switch (location.base) {
    case Location::Base::kRegister:
      return WithOffset(register_name(location.dwarf_register), location.offset);
    case Location::Base::kEntryValue:
      return WithOffset("entry value of " + register_name(location.dwarf_register),
                        location.offset);
    case Location::Base::kFrameBase:
      return WithOffset("frame base", location.offset);
    case Location::Base::kCfa:
      return WithOffset("CFA", location.offset);
    default:
      return fmt::format("{:#x}", static_cast<uint64_t>(location.offset));
  }
}

}  // namespace

bool FunctionInfo::Covers(const Scope& scope, Address address) const {
  return std::ranges::any_of(RangesOf(scope),
                             [&](const AddressRange& range) { return range.Contains(address); });
}

bool FunctionInfo::Holds(const Variable& variable, const Location& location,
                         Address address) const {
  return location.range.size() != 0 ? location.range.Contains(address)
                                    : Covers(scopes[variable.scope], address);
}

int FunctionInfo::DepthOf(uint32_t scope) const {
  int depth = 0;
  for (; scope != 0; scope = scopes[scope].parent) ++depth;
  return depth;
}

StringId FunctionInfo::FunctionOf(uint32_t scope) const {
  while (scope != 0 && scopes[scope].name == StringId::kEmpty) scope = scopes[scope].parent;
  return scopes[scope].name;
}

void FunctionInfo::Clear() {
  frame_base = {};
  scopes.clear();
  ranges.clear();
  variables.clear();
  locations.clear();
}

void FunctionInfo::Pack(Address entry, std::vector<uint8_t>& packed) const {
  ByteWriter out(packed);
  Address cursor = entry;
  PackLocation(frame_base, cursor, out);
  out.Unsigned(scopes.size());
  for (size_t i = 0; i < scopes.size(); ++i) {
    out.Unsigned(i - scopes[i].parent);
    out.Unsigned(Raw(scopes[i].name));
    out.Unsigned(scopes[i].range_count);
    for (const AddressRange& range : RangesOf(scopes[i])) PackRange(range, cursor, out);
  }
  out.Unsigned(variables.size());
  int64_t previous_scope = 0;
  for (const Variable& variable : variables) {
    out.Unsigned(Raw(variable.name));
    out.Unsigned(Raw(variable.type));
    out.Signed(variable.scope - std::exchange(previous_scope, variable.scope));
    out.Unsigned(uint64_t{variable.location_count} * 2 + (variable.is_parameter ? 1 : 0));
    for (const Location& location : LocationsOf(variable)) PackLocation(location, cursor, out);
  }
}

void FunctionInfo::Unpack(Address entry, Bytes packed) {
  Clear();
  ByteReader in(packed);
  Address cursor = entry;
  frame_base = UnpackLocation(cursor, in);
  scopes.resize(Counted(in.Unsigned(), in));
  CheckSound(!scopes.empty());
  for (size_t i = 0; i < scopes.size(); ++i) {
    Scope& scope = scopes[i];
    scope.parent = i - in.Unsigned();
    CheckSound(scope.parent < std::max<size_t>(i, 1));
    scope.name = static_cast<StringId>(in.Unsigned());
    scope.first_range = ranges.size();
    scope.range_count = Counted(in.Unsigned(), in);
    for (uint32_t n = 0; n < scope.range_count; ++n) ranges.push_back(UnpackRange(cursor, in));
  }
  variables.resize(Counted(in.Unsigned(), in));
  uint64_t scope = 0;
  for (Variable& variable : variables) {
    variable.name = static_cast<StringId>(in.Unsigned());
    variable.type = static_cast<TypeId>(in.Unsigned());
    variable.scope = scope += in.Signed();
    CheckSound(scope < scopes.size());
    const uint64_t count_and_parameter = in.Unsigned();
    variable.first_location = locations.size();
    variable.location_count = Counted(count_and_parameter / 2, in);
    variable.is_parameter = count_and_parameter % 2 != 0;
    for (uint32_t n = 0; n < variable.location_count; ++n) {
      locations.push_back(UnpackLocation(cursor, in));
    }
  }
}

std::string DescribePlace(const Location& location, std::string (*register_name)(unsigned)) {
  std::string text = DescribeSum(location, register_name);
  if (location.indirect) text = WithOffset("*(" + text + ")", location.addend);
  const bool is_register =
      location.base == Location::Base::kRegister && location.offset == 0 && !location.indirect;
  return (!location.is_value ? "at " : is_register ? "in " : "equals ") + text;
}

std::string Describe(const Location& location, std::string (*register_name)(unsigned)) {
  std::string place = DescribePlace(location, register_name);
  if (location.piece_size == 0) return place;
  return fmt::format("bytes {} to {} {}", location.piece_offset,
                     location.piece_offset + location.piece_size - 1, place);
}

}  // namespace typesight
