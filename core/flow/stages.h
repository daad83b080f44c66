// Wires the steps of the analysis together and runs them on one function. docs/analysis.md follows
// a small function through them.
#pragma once

#include "core/flow/owners/tracer.h"
#include "core/flow/propagation.h"
#include "core/flow/values/jump_tables.h"
#include "core/flow/values/ssa_builder.h"

namespace typesight {

// The stages of the analysis, each reading those above it. They keep their memory between
// functions.
struct Stages {
  Stages(const Program& program, const Facts& facts, const Abi& abi)
      : context{program, facts, abi} {}

  // Returns false if we do not have the function's code.
  bool Run(const Function& function);

  // The access that speaks for an instruction, or kNowhere: the first that has an answer.
  OperationIndex MainAccessOf(const Instruction& instruction) const;

  FunctionContext context;
  BodyReader reader{context.program, context.abi};
  ControlFlow flow{context};
  Values values;
  SsaBuilder ssa_builder{context, flow, values};
  JumpTables jump_tables;
  Uses uses{context, values};
  Views views{context, flow, values};
  Objects objects{context, views};
  ObservationLookup observations{context.facts};
  Choices choices{context, values, uses, views, objects, observations};
  Propagation propagation{context, values, uses, views, objects, observations, choices};
  SourceFinder sources{context, flow, values, uses, views, objects, choices};
  OwnerTracer owners{context, values, views, choices, sources};
};

}  // namespace typesight
