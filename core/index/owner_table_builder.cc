#include "core/index/owner_table_builder.h"

#include <algorithm>
#include <tuple>

#include "core/index/owner_solver.h"
#include "core/index/samples.h"

namespace typesight {
namespace {

// A member points to an array if a fair part of the accesses through it are indexed, since a single
// one may be a misread stride. It then has that name in all code.
std::vector<Origins> WithOneSpelling(const OriginsPool& pool, std::span<const OriginsId> accesses) {
  constexpr int64_t kWeightOfIndexed = 20;
  std::vector<int64_t> counts(pool.all().size());
  for (const OriginsId id : accesses) ++counts[Raw(id)];
  const auto key_of = [](const Origin& owner) {
    return std::tuple(owner.kind, owner.type, owner.index);
  };
  absl::flat_hash_map<std::tuple<Origin::Kind, TypeId, uint32_t>, int64_t> votes;
  for (size_t id = 0; id < counts.size(); ++id) {
    for (const Origin& origin : pool.all()[id].all()) {
      const Origins owners = origin.kind == Origin::Kind::kArgument
                                 ? pool[static_cast<OriginsId>(origin.index)]
                                 : Origins(origin);
      for (const Origin& owner : owners.all()) {
        const uint8_t steps_after = owner.steps | origin.steps;
        if ((steps_after & Origin::kLoaded) == 0) continue;
        votes[key_of(owner)] +=
            counts[id] * ((steps_after & Origin::kIndexed) != 0 ? kWeightOfIndexed : -1);
      }
    }
  }
  std::vector<Origins> respelled;
  for (const Origins& origins : pool.all()) {
    Origins& same = respelled.emplace_back();
    for (Origin origin : origins.all()) {
      origin.steps &= ~Origin::kIndexed;
      if (origin.is_owner() && votes[key_of(origin)] > 0) origin.steps |= Origin::kIndexed;
      same.Add(origin);
    }
  }
  return respelled;
}

class OwnerTableBuilder {
 public:
  OwnerTableBuilder(const Program& program, const CallGraph& graph, const AnswerTable& answers)
      : program_(program),
        graph_(graph),
        answers_(answers),
        solver_(program, graph),
        solved_(graph.pool.all().size()),
        by_access_(answers.by_access.size()) {}

  void Add(const CallGraph::Body& body) {
    for (const auto& [address, origins] : body.accesses.In(graph_.accesses)) {
      if (const auto row = answers_.RowOf(address)) by_access_[*row] = Solve(body, origins);
    }
    for (const CallGraph::Call& call : body.calls.In(graph_.calls)) {
      if (call.is_tail_call) {
        tail_calls_.push_back(
            {program_.debug[body.function].entry, call.callee, AddArguments(body, call)});
      } else if (call.callee != CallSite::kUnknownCallee) {
        calls_.push_back({call.end, call.callee, AddArguments(body, call)});
      }
    }
  }

  OwnerTable Finish(std::span<const Predecessor> predecessors) && {
    std::ranges::stable_sort(calls_, {}, &CallSite::address);
    std::ranges::stable_sort(tail_calls_, {}, &CallSite::address);
    std::vector<JoinOrigins> joins = JoinAll(predecessors);
    std::vector<Origins> origins = WithOneSpelling(solver_.pool(), by_access_);
    return {ColdTable(std::move(origins)),     ColdTable(std::move(by_access_)),
            ColdTable(std::move(joins)),       ColdTable(std::move(calls_)),
            ColdTable(std::move(tail_calls_)), ColdTable(std::move(arguments_))};
  }

 private:
  // The last answer for each of the graph's origins, which a function asks for many times.
  struct Solved {
    const CallGraph::Body* body = nullptr;
    OriginsId id{};
  };

  OriginsId Solve(const CallGraph::Body& body, OriginsId traced) {
    Solved& solved = solved_[Raw(traced)];
    const Origins& origins = graph_.pool[traced];
    const bool is_open = origins.Has(Origin::Kind::kArgument) || origins.Has(Origin::Kind::kResult);
    if (solved.body == nullptr || (is_open && solved.body != &body)) {
      solved = {&body, solver_.Solve(body, origins)};
    }
    return solved.id;
  }

  uint32_t AddArguments(const CallGraph::Body& body, const CallGraph::Call& call) {
    absl::InlinedVector<uint32_t, kMaxArguments> list;
    for (const OriginsId traced : call.arguments.In(graph_.arguments)) {
      list.push_back(Raw(Solve(body, traced)));
    }
    while (!list.empty() && list.back() == Raw(OriginsId::kUnknown)) list.pop_back();
    const auto [entry, is_new] = lists_.try_emplace(list, arguments_.size());
    if (is_new) {
      arguments_.push_back(list.size());
      arguments_.insert(arguments_.end(), list.begin(), list.end());
    }
    return entry->second;
  }

  bool HaveSameOwners(OriginsId a, OriginsId b) const {
    return a == b || std::ranges::is_permutation(solver_.pool()[a].all(), solver_.pool()[b].all(),
                                                 &Origin::SamePlace);
  }

  std::vector<JoinOrigins> JoinAll(std::span<const Predecessor> predecessors) const {
    std::vector<JoinOrigins> joins;
    for (const Predecessor& predecessor : predecessors) {
      const std::optional<Address> blamed = BlameFor(answers_, predecessor);
      const std::optional<size_t> row = blamed ? answers_.RowOf(*blamed) : std::nullopt;
      const OriginsId origins = row ? by_access_[*row] : OriginsId::kUnknown;
      if (joins.empty() || joins.back().address != predecessor.join) {
        joins.push_back({predecessor.join, origins});
      } else if (!HaveSameOwners(joins.back().origins, origins)) {
        joins.back().origins = OriginsId::kUnknown;
      }
    }
    std::erase_if(joins, [](const auto& join) { return join.origins == OriginsId::kUnknown; });
    return joins;
  }

  const Program& program_;
  const CallGraph& graph_;
  const AnswerTable& answers_;
  OwnerSolver solver_;
  std::vector<Solved> solved_;
  std::vector<OriginsId> by_access_;
  std::vector<CallSite> calls_;
  std::vector<CallSite> tail_calls_;
  std::vector<uint32_t> arguments_;
  absl::flat_hash_map<absl::InlinedVector<uint32_t, kMaxArguments>, uint32_t> lists_;
};

}  // namespace

OwnerTable BuildOwnerTable(const Program& program, const CallGraph& graph,
                           const AnswerTable& answers, std::span<const Predecessor> predecessors) {
  OwnerTableBuilder builder(program, graph, answers);
  for (const CallGraph::Body& body : graph.bodies) builder.Add(body);
  return std::move(builder).Finish(predecessors);
}

}  // namespace typesight
