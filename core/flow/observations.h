// What the first pass over a binary learns for the second: the types that pointers of each
// provenance were seen to have. The precedents step votes on them.
#pragma once

#include <vector>

#include "core/flow/facts/facts.h"
#include "core/types/type_graph.h"

namespace typesight {

struct Stages;

// Appends what the function that the stages have analysed shows of the provenances of its pointers.
void CollectObservations(Stages& stages, std::vector<Observation>& observations);

// Adds what the types' own layouts suggest, sorts, and leaves one observation of void for a
// provenance that has too many types to say anything, such as the result of malloc.
std::vector<Observation> MergeObservations(const TypeGraph& types,
                                           std::vector<Observation> observations);

}  // namespace typesight
