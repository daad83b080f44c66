// Recovers the edges of a `switch` or a computed goto from its jump table. Without them the cases
// would be unreachable, and no type would flow into them.
#pragma once

#include <vector>

#include "core/flow/values/values.h"

namespace typesight {

// The jump tables found so far in one function.
struct JumpTables {
  std::vector<Edge> edges;
  std::vector<OperationIndex> loads;  // Those that read a table.
  std::vector<InstructionIndex> jumps;
  absl::flat_hash_map<Address, InstructionIndex> hubs;  // The first jump through each table.
  bool is_capped = false;  // A table had more entries than are followed.

  // Reads the tables of indirect jumps whose destination is an entry of a constant array, perhaps
  // scaled and added to a constant. Returns whether it found new edges, which change the values.
  bool Extend(const FunctionContext& context, const ControlFlow& flow, const Values& values);
};

}  // namespace typesight
