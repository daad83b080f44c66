// Carries origins across calls: out of a callee with its result, and into it from all of its
// callers. Each question is a search that ends at the first unknown origin, and most end soon.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/index/call_graph.h"

namespace typesight {

class OwnerSolver {
 public:
  using Body = CallGraph::Body;

  OwnerSolver(const Program& program, const CallGraph& graph);

  // Origins in a function, as owners and its own arguments. Each of those has the owners that all
  // callers agree on. The ids are `pool`'s.
  OriginsId Solve(const Body& body, const Origins& origins);

  const OriginsPool& pool() const { return pool_; }

 private:
  struct Caller {
    const Body* body = nullptr;
    const CallGraph::Call* call = nullptr;
  };

  struct FunctionState {
    const Body* body = nullptr;
    CallGraph::Run callers;
    bool has_unknown_callers = false;
    std::optional<OriginsId> result;
  };

  void ListCallers();
  void FindUnknownCallers();
  Origins WithoutResults(const Body& body, const Origins& origins, int depth);
  Origins ResultOf(FunctionId function, int depth);
  OriginsId PassedTo(FunctionId function, uint16_t argument);
  Origins SearchCallers(FunctionId function, uint16_t argument);

  const Program& program_;
  const CallGraph& graph_;
  std::vector<FunctionState> functions_;
  std::vector<Caller> callers_;
  absl::flat_hash_map<std::pair<FunctionId, uint16_t>, OriginsId> passed_;
  OriginsPool pool_;
  OriginsPool results_;
};

}  // namespace typesight
