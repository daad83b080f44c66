// Where a C++ class keeps its virtual bases. DWARF only says how to ask the vtable, since that
// depends on the most derived class. A variable or a member is of no further derived class, so
// there the places follow from the Itanium ABI's rules.
#pragma once

#include <cstdint>
#include <vector>

#include "core/types/type_graph.h"

namespace typesight {

struct VirtualBase {
  const Member* member = nullptr;
  uint64_t offset = 0;  // In the complete object.
};

// Those of a complete object, direct or not, as far as their places are certain.
std::vector<VirtualBase> PlaceVirtualBases(const TypeGraph& types, const Type& complete);

}  // namespace typesight
