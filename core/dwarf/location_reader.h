#pragma once

#include <optional>
#include <vector>

#include "core/dwarf/location_lists.h"
#include "core/program/function_info.h"

namespace typesight {

// Appends every entry of a location attribute of the unit that `lists` are for, one Location for
// each piece. An entry or a piece whose expression has no such form is skipped, and the rest are
// kept.
//
// With `has_views`, GCC's empty ranges count: they hold between two statements at one address.
void ReadLocations(const LocationLists& lists, Dwarf_Attribute* attribute, bool has_views,
                   std::vector<Location>& locations);

// A constant, or the constant in an expression that gives a member's or a vtable slot's place.
// `attribute` may be null.
std::optional<uint64_t> ConstantIn(Dwarf_Attribute* attribute);

}  // namespace typesight
