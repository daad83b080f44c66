#pragma once

#include <optional>
#include <vector>

#include "core/dwarf/die.h"
#include "core/program/function_info.h"

namespace typesight {

// Appends every entry of a location attribute, one Location for each piece. An entry or a piece
// whose expression has no such form is skipped, and the rest are kept.
void ReadLocations(Dwarf_Attribute* attribute, std::vector<Location>& locations);

// A constant, or the constant in an expression that gives a member's or a vtable slot's place.
// `attribute` may be null.
std::optional<uint64_t> ConstantIn(Dwarf_Attribute* attribute);

}  // namespace typesight
