#pragma once

#include "core/flow/propagation.h"
#include "core/flow/values/jump_tables.h"
#include "core/flow/values/value_builder.h"

namespace typesight {

// The stages of the analysis, each reading those above it. They keep their memory between
// functions.
struct Stages {
  Stages(const Program& program, const Facts& facts, const Abi& abi)
      : subject{program, facts, abi} {}

  // Returns false if we do not have the function's code.
  bool Run(const Function& function);

  // The access that speaks for an instruction, or kNowhere: the first that has an answer.
  OperationIndex MainAccessOf(const Instruction& instruction) const;

  Subject subject;
  BodyReader reader{subject.program, subject.abi};
  ControlFlow flow{subject};
  Values values;
  ValueBuilder value_builder{subject, flow, values};
  JumpTables jump_tables;
  Uses uses{subject, values};
  Views views{subject, flow, values};
  Objects objects{subject, views};
  Choices choices{subject, values, uses, views, objects};
  Propagation propagation{subject, values, uses, views, objects, choices};
};

}  // namespace typesight
