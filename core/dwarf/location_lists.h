// libdw's own reader of location lists gives up at the first operator that it does not know, and
// keeps every expression in a tree until the file is closed. So the lists are walked here.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/base/address.h"
#include "core/base/byte_stream.h"
#include "core/dwarf/die.h"

namespace typesight {

// The location lists and the table of addresses of one unit.
class LocationLists {
 public:
  // `skeleton` is used if the unit is a split one: libdw has no way back to it.
  LocationLists(Dwarf_CU* unit, Dwarf_Die skeleton);

  Dwarf_CU* unit() const { return unit_; }
  uint8_t address_size() const { return address_size_; }
  uint8_t offset_size() const { return offset_size_; }

  // Visits each entry of the list that `attribute` refers to.
  void ForEachEntry(Dwarf_Attribute* attribute,
                    absl::FunctionRef<void(AddressRange, Bytes expression)> visit) const;

  Address IndexedAddress(uint64_t index) const;

 private:
  using Visitor = absl::FunctionRef<void(AddressRange, Bytes)>;

  void WalkPairs(ByteReader in, Visitor visit) const;
  void WalkKinds(ByteReader in, Visitor visit) const;

  Dwarf_CU* unit_;
  Dwarf_Half version_ = 0;
  uint8_t address_size_ = 8;
  uint8_t offset_size_ = 4;
  bool is_split_ = false;
  Address base_address_ = 0;
  Bytes lists_;
  Bytes list_offsets_;
  Bytes addresses_;
};

}  // namespace typesight
