#include "core/index/owner_solver.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/container/inlined_vector.h"

namespace typesight {
namespace {

using Kind = Origin::Kind;

constexpr int kMaxResultDepth = 12;     // Accessors that call accessors.
constexpr size_t kMaxResultSteps = 64;  // Results that are the arguments of further calls.
constexpr size_t kMaxCallersSearched = 4096;

// A look-up that finds a node or else makes one gives the container's node either way. Other new
// memory is nobody's.
Origins WithoutAllocations(const Origins& origins) {
  if (!origins.Has(Kind::kAllocation)) return origins;
  Origins rest;
  bool has_node = false;
  for (const Origin& origin : origins.all()) {
    if (origin.kind == Kind::kAllocation) continue;
    rest.Add(origin);
    has_node |= (origin.steps & Origin::kToNode) != 0;
  }
  return has_node ? rest : Origins::Unknown();
}

}  // namespace

OwnerSolver::OwnerSolver(const Program& program, const CallGraph& graph)
    : program_(program), graph_(graph), functions_(program.debug.functions.size()) {
  for (const Body& body : graph.bodies) functions_[Raw(body.function)].body = &body;
  ListCallers();
  FindUnknownCallers();
}

void OwnerSolver::ListCallers() {
  for (const CallGraph::Call& call : graph_.calls) {
    if (call.callee != CallSite::kUnknownCallee) ++functions_[Raw(call.callee)].callers.count;
  }
  uint32_t total = 0;
  for (FunctionState& function : functions_) {
    function.callers.first = total;
    total += std::exchange(function.callers.count, 0);
  }
  callers_.resize(total);
  for (const Body& body : graph_.bodies) {
    for (const CallGraph::Call& call : body.calls.In(graph_.calls)) {
      if (call.callee == CallSite::kUnknownCallee) continue;
      CallGraph::Run& callers = functions_[Raw(call.callee)].callers;
      callers_[callers.first + callers.count++] = {&body, &call};
    }
  }
}

void OwnerSolver::FindUnknownCallers() {
  const Image& image = program_.image;
  const auto mark = [&](Address entry) {
    if (const Function* function = program_.debug.FunctionEnteredAt(entry)) {
      functions_[Raw(program_.debug.IdOf(*function))].has_unknown_callers = true;
    }
  };
  std::ranges::for_each(image.code_pointers.Whole(), mark);
  std::ranges::for_each(graph_.code_pointers, mark);
  // The kernel lists its exports by relative offsets, and a module's data are not relocated.
  for (const Symbol& symbol : image.symbols) {
    if (image.traits().is_relocatable != 0 || (image.traits().is_kernel & symbol.is_global) != 0) {
      mark(symbol.address);
    }
  }
}

OriginsId OwnerSolver::Solve(const Body& body, const Origins& origins) {
  const Origins open = WithoutAllocations(WithoutResults(body, origins, 0));
  Origins solved;
  for (Origin origin : open.all()) {
    if (origin.kind == Kind::kArgument)
      origin.index = Raw(PassedTo(body.function, origin.argument));
    origin.steps &= ~Origin::kToNode;
    solved.Add(origin);
  }
  return pool_.Intern(solved);
}

Origins OwnerSolver::WithoutResults(const Body& body, const Origins& origins, int depth) {
  if (!origins.Has(Kind::kResult)) return origins;
  Origins found;
  absl::InlinedVector<Origin, 8> results;
  const auto add = [&](const Origins& more, uint8_t steps_after) {
    for (const Origin& origin : more.all()) {
      if (origin.kind != Kind::kResult) {
        found.Add(origin.Then(steps_after));
      } else if (std::ranges::count(results, origin.Then(steps_after)) == 0) {
        results.push_back(origin.Then(steps_after));
      }
    }
  };
  add(origins, 0);
  for (size_t next = 0; next < results.size() && !found.is_unknown(); ++next) {
    const uint8_t steps_after = results[next].steps;
    const CallGraph::Call& call = body.calls.In(graph_.calls)[results[next].index];
    if (next == kMaxResultSteps || call.callee == CallSite::kUnknownCallee) {
      return Origins::Unknown();
    }
    const Origins returned = ResultOf(call.callee, depth + 1);
    for (const Origin& origin : returned.all()) {
      if (origin.kind == Kind::kArgument) {
        add(graph_.ArgumentOf(call, origin.argument), origin.Then(steps_after).steps);
      } else {
        add(Origins(origin), steps_after);
      }
    }
  }
  return found;
}

// In terms of the function's own arguments. A recursive call's is unknown.
Origins OwnerSolver::ResultOf(FunctionId function, int depth) {
  FunctionState& state = functions_[Raw(function)];
  if (state.result) return results_[*state.result];
  if (depth > kMaxResultDepth) return Origins::Unknown();
  state.result = OriginsId::kUnknown;
  Origins result = Origins::Unknown();
  if (const Routine* routine = RoutineOf(program_.image, program_.debug[function])) {
    result =
        routine->allocates ? Origins({.kind = Kind::kAllocation}) : ArgumentsIn(routine->returns);
  } else if (state.body != nullptr) {
    result = WithoutResults(*state.body, graph_.pool[state.body->result], depth);
  }
  state.result = results_.Intern(result);
  return result;
}

OriginsId OwnerSolver::PassedTo(FunctionId function, uint16_t argument) {
  if (const auto known = passed_.find({function, argument}); known != passed_.end()) {
    return known->second;
  }
  const OriginsId id = pool_.Intern(SearchCallers(function, argument));
  return passed_[{function, argument}] = id;
}

Origins OwnerSolver::SearchCallers(FunctionId function, uint16_t argument) {
  using Parameter = std::tuple<FunctionId, uint16_t, uint8_t>;  // With the steps after it.
  std::vector<Parameter> pending = {{function, argument, 0}};
  absl::flat_hash_set<Parameter> seen;
  Origins owners;
  for (size_t searched = 0; !pending.empty() && !owners.is_unknown();) {
    const auto [callee, number, steps_after] = pending.back();
    pending.pop_back();
    if (const auto known = passed_.find({callee, number}); known != passed_.end()) {
      owners.Add(pool_[known->second], steps_after);
      continue;
    }
    const FunctionState& state = functions_[Raw(callee)];
    searched += state.callers.count;
    if (state.has_unknown_callers || state.callers.count == 0 || searched > kMaxCallersSearched) {
      return Origins::Unknown();
    }
    for (const auto& [body, call] : state.callers.In(callers_)) {
      const Origins passed =
          WithoutAllocations(WithoutResults(*body, graph_.ArgumentOf(*call, number), 0));
      for (Origin origin : passed.all()) {
        origin = origin.Then(steps_after);
        origin.steps &= ~Origin::kToNode;
        const Parameter further = {body->function, origin.argument, origin.steps};
        if (origin.kind != Kind::kArgument) {
          owners.Add(origin);
        } else if (seen.insert(further).second) {
          pending.push_back(further);
        }
      }
      if (owners.is_unknown()) break;
    }
  }
  return owners;
}

}  // namespace typesight
