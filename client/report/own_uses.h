// Puts samples in the program's own words: its lines in place of its libraries', and its structs in
// place of the nodes that hold them.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "client/report/name_filter.h"
#include "core/profile/advice/use.h"

namespace typesight {

// Moves each use to its own line, and one in a library's function to the function of that line. One
// that has no own line keeps the library's.
void MoveToOwnLines(std::span<Use> uses);

// One use for each of the program's structs that a use lies in, so that a struct adds up from
// wherever it lives. Their answers are kept in `storage`. Unless `types` wants all, it picks among
// them, and may also pick a use's raw type.
std::vector<Use> UsesOfHolders(std::span<const Use> uses, NameFilter& types,
                               std::deque<v1::Answer>& storage);

}  // namespace typesight
