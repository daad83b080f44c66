// Function summaries, computed bottom-up over the call graph: the pointers that each function takes
// and returns, the registers that it clobbers, and whether it returns at all.
#pragma once

#include <vector>

#include "core/arch/abi.h"
#include "core/flow/facts/facts.h"
#include "core/program/program.h"

namespace typesight {

// The summary of every function, by FunctionId.
std::vector<Summary> Summarize(const Program& program, const Abi& abi, int threads);

}  // namespace typesight
