// Tells between the arms of a union, and between the bit-fields of a word. They share their bytes,
// so only the width of the access and the use of its data can decide.
#pragma once

#include "core/flow/choice/candidates.h"

namespace typesight {

// Sets of a candidate's paths: bit n stands for the nth.
struct Arms {
  uint64_t possible = 1;  // By the width of the access, and by the other views of its address.
  uint64_t likely = 1;    // Of those, by what is done with the data.
};

Arms ChooseArms(const Access& access, const Candidate& winner, const CandidateList& candidates);

}  // namespace typesight
