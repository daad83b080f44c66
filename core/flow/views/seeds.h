// Seeds the views that debug information states outright. All others are propagated from these.
#pragma once

#include "core/flow/values/uses.h"
#include "core/flow/views/views.h"

namespace typesight {

// Attaches the views that are stated outright: by every entry of every variable's location list, in
// every scope, and by the prototypes of the function and of its direct callees.
void SeedViews(const FunctionContext& context, const ControlFlow& flow, const Values& values,
               const Uses& uses, Views& views);

// Types the arguments of the call or tail call at `operation`.
void SeedArguments(const FunctionContext& context, const Values& values, OperationIndex operation,
                   const Signature& signature, Views& views);

}  // namespace typesight
