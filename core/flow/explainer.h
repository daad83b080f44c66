#pragma once

#include "core/flow/explanation.h"
#include "core/flow/stages.h"

namespace typesight {

// Puts into words what the stages, which have run, hold of one access.
Explanation ExplainAccess(Stages& stages, OperationIndex access);

}  // namespace typesight
