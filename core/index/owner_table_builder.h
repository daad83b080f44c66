#pragma once

#include <span>

#include "core/flow/predecessors.h"
#include "core/index/answer_table.h"
#include "core/index/call_graph.h"

namespace typesight {

// `predecessors` are sorted by their joins.
OwnerTable BuildOwnerTable(const Program& program, const CallGraph& graph,
                           const AnswerTable& answers, std::span<const Predecessor> predecessors);

}  // namespace typesight
