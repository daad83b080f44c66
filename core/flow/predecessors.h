// What can have run just before an instruction. A sample that skids lands on the instruction after
// the one to blame, and where several paths join, any of them may have led there.
#pragma once

#include <vector>

#include "core/base/address.h"

namespace typesight {

struct Stages;

struct Predecessor {
  // In place of `last`: a call or a return, or something that the analysis does not see.
  static constexpr Address kUnknown = UINT64_MAX;

  Address join = 0;
  Address last = kUnknown;
  bool is_jump = false;  // `last` is a jump, whether it was taken or not.
};

// Appends those of each of `joins`, which are instructions of the function that `stages` has run
// on. Joins that no access to memory leads to are left out.
void CollectPredecessors(const Stages& stages, const std::vector<Address>& joins,
                         std::vector<Predecessor>& predecessors);

}  // namespace typesight
