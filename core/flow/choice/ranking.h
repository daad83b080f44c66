// The second half of choosing an answer. The outermost object absorbs those inside it, the rest are
// ordered by penalties, and a tie between different members gives no answer.
#pragma once

#include "core/flow/choice/candidates.h"

namespace typesight {

// Gives each candidate that is still running its verdict. Returns the winner, or null if there is
// none or nothing decides. A winner that lies in another's raw storage gets paths through it.
const Candidate* Rank(const Access& access, CandidateList& candidates);

}  // namespace typesight
