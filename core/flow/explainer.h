// Reconstructs why an access got its answer, from the state that the steps leave. Nothing is logged
// while indexing, which keeps that fast.
#pragma once

#include "core/flow/explanation.h"
#include "core/flow/stages.h"

namespace typesight {

// Puts into words what the stages, which have run, hold of one access.
Explanation ExplainAccess(Stages& stages, OperationIndex access);

}  // namespace typesight
