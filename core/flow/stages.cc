#include "core/flow/stages.h"

#include "core/flow/views/seeds.h"

namespace typesight {

bool Stages::Run(const Function& function) {
  // A jump table may be found only once the edges of an outer one are known.
  constexpr int kMaxNestedSwitches = 4;
  if (context.function == nullptr || context.function->unit != function.unit) {
    context.unit_records = context.debug().RecordsOf(function.unit);
    context.language =
        &LanguageOf(function.unit != UnitId::kNone ? context.debug()[function.unit].language : 0);
  }
  context.function = &function;
  observations.Reset();
  context.debug().Unpack(function, context.info);
  reader.Read(context.debug().CodeOf(function, context.info), context.body);
  if (context.body.instructions.empty()) return false;

  jump_tables = {};
  int depth = 0;
  do {
    flow.Build(jump_tables.edges);
    ssa_builder.Build();
  } while (++depth <= kMaxNestedSwitches && jump_tables.Extend(context, flow, values));

  uses.Find();
  views.Reset();
  SeedViews(context, flow, values, uses, views);
  views.EndSeeding();
  propagation.Run();
  return true;
}

OperationIndex Stages::MainAccessOf(const Instruction& instruction) const {
  OperationIndex first = kNowhere;
  for (OperationIndex index = instruction.first_operation; index < instruction.end_operation();
       ++index) {
    if (!context.body.operations[index].accesses_memory()) continue;
    if (choices[index].kind == MemoryKind::kData) return index;
    first = std::min(first, index);
  }
  return first;
}

}  // namespace typesight
