// The result of `explain`, free of the analysis's own types so that the service can pass it on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/address.h"
#include "core/types/type_graph.h"

namespace typesight {

// How the analysis reached its answer for one instruction.
struct Explanation {
  // An object that the address might lie in.
  struct Candidate {
    TypeId type = TypeId::kVoid;
    int64_t offset = 0;
    std::string variable;   // The variable that it was traced to, if any.
    std::string scope;      // That variable's function, which may be an inlined one.
    int scope_depth = 0;    // 1 for the function itself; 0 for a global, or without a variable.
    std::string location;   // Where the variable is, as Describe puts it.
    std::string rejection;  // Why it lost. Empty for the one that is the answer.
  };

  struct Step {
    Address address = 0;
    std::string text;
  };

  std::string rule;        // The name of the weakest one behind the answer, if there is one.
  std::string frame_base;  // Such as "CFA = rsp+0x30".
  int scope_count = 0;     // The scopes around the instruction.
  std::vector<Candidate> candidates;  // The winner, if any, is first.
  std::vector<Step> steps;            // From where the type was learnt to the access.
};

}  // namespace typesight
