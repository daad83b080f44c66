#include "core/index/call_graph.h"

namespace typesight {
namespace {

template <typename Item>
CallGraph::Run RunAfter(const std::vector<Item>& list, size_t count) {
  return {static_cast<uint32_t>(list.size()), static_cast<uint32_t>(count)};
}

}  // namespace

OriginsId OriginsPool::Intern(const Origins& origins) {
  if (origins.is_unknown() && !all_.empty()) return OriginsId::kUnknown;
  const auto [entry, is_new] = ids_.try_emplace(origins, static_cast<OriginsId>(all_.size()));
  if (is_new) all_.push_back(origins);
  return entry->second;
}

void CallGraph::Add(const DebugInfo& debug, FunctionId function, const FunctionFindings& findings) {
  if (findings.instructions.empty()) return;
  const Handover& handover = findings.handover;
  Body& body =
      bodies.emplace_back(Body{function, pool.Intern(handover.result), RunAfter(accesses, 0),
                               RunAfter(calls, handover.calls.size())});
  for (size_t n = 0; n < findings.origins.size(); ++n) {
    if (findings.origins[n].is_unknown()) continue;
    accesses.push_back({findings.findings[n].address, pool.Intern(findings.origins[n])});
    ++body.accesses.count;
  }
  for (const TracedCall& call : handover.calls) {
    calls.push_back({call.end,
                     call.callee != nullptr ? debug.IdOf(*call.callee) : CallSite::kUnknownCallee,
                     RunAfter(arguments, call.arguments.size()), call.is_tail_call});
    for (const Origins& origins : call.arguments) arguments.push_back(pool.Intern(origins));
  }
  code_pointers.insert(code_pointers.end(), handover.code_pointers.begin(),
                       handover.code_pointers.end());
}

void CallGraph::Absorb(const CallGraph& other) {
  std::vector<OriginsId> ours;
  ours.reserve(other.pool.all().size());
  for (const Origins& origins : other.pool.all()) ours.push_back(pool.Intern(origins));
  for (Body body : other.bodies) {
    body.result = ours[Raw(body.result)];
    body.accesses.first += accesses.size();
    body.calls.first += calls.size();
    bodies.push_back(body);
  }
  for (const auto& [address, id] : other.accesses) accesses.push_back({address, ours[Raw(id)]});
  for (Call call : other.calls) {
    call.arguments.first += arguments.size();
    calls.push_back(call);
  }
  for (const OriginsId id : other.arguments) arguments.push_back(ours[Raw(id)]);
  code_pointers.insert(code_pointers.end(), other.code_pointers.begin(), other.code_pointers.end());
}

}  // namespace typesight
