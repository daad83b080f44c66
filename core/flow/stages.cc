#include "core/flow/stages.h"

#include "core/flow/views/seeds.h"

namespace typesight {

bool Stages::Run(const Function& function) {
  // A jump table may be found only once the edges of an outer one are known.
  constexpr int kMaxNestedSwitches = 8;
  if (context.function == nullptr || context.function->unit != function.unit) {
    context.unit_records = context.debug().RecordsOf(function.unit);
    context.language = &LanguageOf(context.debug(), function);
  }
  context.function = &function;
  context.debug().Unpack(function, context.info);
  reader.Read(context.debug().CodeOf(function, context.info), context.body);
  if (context.body.instructions.empty()) return false;

  jump_tables = {};
  bool is_settled = false;
  for (int depth = 0; depth <= kMaxNestedSwitches && !is_settled; ++depth) {
    flow.Build(jump_tables.edges);
    if (!ssa_builder.Build()) break;
    is_settled = !jump_tables.Extend(context, flow, values);
  }
  uses.Find();
  views.Reset();
  if (context.language->is_modelled) SeedViews(context, flow, values, uses, views);
  views.EndSeeding();
  // With an edge or a phi missing, any value may have another source than it seems.
  const bool is_complete = is_settled && !jump_tables.is_capped;
  if (!is_complete) {
    for (const NodeId id : values.order) views.MarkCapped(id, Dominance::kLive);
  }
  propagation.Run();
  // Folded code is as much one function's as another's.
  owners.Reset(is_complete && context.language->is_modelled &&
               (function.flags & Function::kFolded) == 0);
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
