#include "core/flow/stages.h"

#include "core/flow/views/seeds.h"

namespace typesight {

bool Stages::Run(const Function& function) {
  constexpr int kMaxNestedSwitches = 4;
  if (subject.function == nullptr || subject.function->unit != function.unit) {
    subject.unit_records = subject.debug().RecordsOf(function.unit);
  }
  subject.function = &function;
  subject.questions.clear();
  subject.debug().Unpack(function, subject.info);
  reader.Read(subject.debug().CodeOf(function, subject.info), subject.body);
  if (subject.body.instructions.empty()) return false;

  jump_tables = {};
  int depth = 0;
  do {
    flow.Build(jump_tables.edges);
    value_builder.Build();
  } while (++depth <= kMaxNestedSwitches && jump_tables.Extend(subject, flow, values));

  uses.Find();
  views.Reset();
  SeedViews(subject, flow, values, uses, views);
  views.EndSeeding();
  propagation.Run();
  return true;
}

OperationIndex Stages::MainAccessOf(const Instruction& instruction) const {
  OperationIndex first = kNowhere;
  for (OperationIndex index = instruction.first_operation; index < instruction.end_operation();
       ++index) {
    if (!subject.body.operations[index].accesses_memory()) continue;
    if (choices[index].kind == MemoryKind::kData) return index;
    first = std::min(first, index);
  }
  return first;
}

}  // namespace typesight
