// Puts samples in the program's own words: its lines in place of its libraries', and its structs in
// place of the nodes that hold them.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "client/report/name_filter.h"
#include "core/profile/advice/use.h"

namespace typesight {

// A use that has no line of the program's keeps the library's.
void MoveToOwnLines(std::span<Use> uses);

// Gives each use in a library's function the function of its own line.
void MoveToOwnFunctions(std::span<Use> uses);

// One use for each of the program's structs that a use lies in, so that a struct adds up from
// wherever it lives. Their answers are kept in `storage`. Unless `types` wants all, it picks among
// them, and may also pick a use's raw type.
std::vector<Use> UsesOfHolders(std::span<const Use> uses, NameFilter& types,
                               std::deque<v1::Answer>& storage);

}  // namespace typesight
