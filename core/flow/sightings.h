// What the first pass over a binary learns for the second.
#pragma once

#include <vector>

#include "core/flow/facts/facts.h"
#include "core/types/type_graph.h"

namespace typesight {

struct Stages;

// Appends what the function that the stages have analysed shows of the origins of its pointers.
void CollectSightings(Stages& stages, std::vector<Sighting>& sightings);

// Adds what the types' own layouts suggest, sorts, and drops origins that have too many types to
// say anything, such as the result of malloc.
std::vector<Sighting> SettleSightings(const TypeGraph& types, std::vector<Sighting> sightings);

}  // namespace typesight
