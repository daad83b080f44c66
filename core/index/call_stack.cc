#include "core/index/call_stack.h"

#include <algorithm>

#include "core/flow/languages/language.h"

namespace typesight {
namespace {

constexpr int kMaxTailCalls = 3;  // One after another.
constexpr int kMaxWaysTried = 64;

struct Callee {
  const Index* index = nullptr;
  const Function* function = nullptr;

  bool operator==(const Callee&) const = default;
};

Callee FunctionOf(const StackFrame& frame, bool is_return_address) {
  const Address address = frame.address - (is_return_address ? 1 : 0);
  const DebugInfo& debug = frame.index->program().debug;
  const Function* function = debug.FunctionAt(address);
  return {frame.index, function != nullptr ? debug.FunctionEnteredAt(function->entry) : nullptr};
}

// Where a call goes. An import is taken to be in the binary of `target`, if that has its name.
Callee DestinationOf(const Index& index, const CallSite& call, const Callee& target) {
  const Program& program = index.program();
  const Function& function = program.debug[call.callee];
  const Program& other = target.index->program();
  const Routine* routine = RoutineOf(program.image, function);
  const Routine* wanted = RoutineOf(other.image, *target.function);
  // The loader picks one of a routine's variants.
  if (routine != nullptr && wanted != nullptr && routine->name == wanted->name) return target;
  const Symbol* symbol = program.image.SymbolAt(function.entry);
  if (symbol == nullptr || symbol->kind != SymbolKind::kImport || target.index == &index) {
    return {&index, &function};
  }
  Callee exported;
  for (const uint32_t position : other.image.SymbolsNamed(program.image.names[symbol->name])) {
    const Symbol& candidate = other.image.symbols[position];
    if (candidate.is_global == 0 || candidate.kind != SymbolKind::kFunction) continue;
    // A library may have several versions of it.
    if (exported != target)
      exported = {target.index, other.debug.FunctionEnteredAt(candidate.address)};
  }
  return exported;
}

// One call, and then any tail calls. The last of them reaches the function.
struct Hop {
  const Index* index = nullptr;
  const CallSite* call = nullptr;
};
using Route = absl::InlinedVector<Hop, 2>;

void FindRoutes(Route route, const Callee& target, int& budget, std::vector<Route>& routes) {
  const Callee reached = DestinationOf(*route.back().index, *route.back().call, target);
  if (reached == target) return routes.push_back(std::move(route));
  if (reached.function == nullptr || route.size() > kMaxTailCalls) return;
  for (const CallSite& call : reached.index->owners().TailCallsOf(*reached.function)) {
    if (--budget < 0) return;
    Route longer = route;
    longer.push_back({reached.index, &call});
    FindRoutes(std::move(longer), target, budget, routes);
  }
}

std::vector<Route> RoutesBetween(const StackFrame& caller, const Callee& target) {
  std::vector<Route> routes;
  const CallSite* call = caller.index->owners().CallReturningTo(caller.address);
  int budget = kMaxWaysTried;
  if (call != nullptr && target.function != nullptr) {
    FindRoutes({{caller.index, call}}, target, budget, routes);
  }
  return budget < 0 ? std::vector<Route>() : routes;
}

// Each method returns false if some origin is unknown.
class OwnerSearch {
 public:
  explicit OwnerSearch(std::span<const StackFrame> stack) : stack_(stack) {}

  // `origins` are in the function of a frame, or in one that `route` leads to from there.
  bool Add(const Index& index, OriginsId origins, uint8_t way, size_t frame,
           std::span<const Hop> route) {
    if (--budget_ < 0) return false;
    return std::ranges::all_of(index.owners()[origins].all(), [&](const Origin& found) {
      const Origin origin = found.By(way);
      if (origin.is_owner()) return AddOwner({&index, origin});
      if (origin.kind != Origin::Kind::kArgument) return false;
      return route.empty() ? AddFromCaller(index, origin, frame) : AddPassed(origin, frame, route);
    });
  }

  Owners& owners() { return owners_; }

 private:
  bool AddOwner(const Owner& owner) {
    auto* const same = std::ranges::find_if(owners_, [&](const Owner& other) {
      return other.index == owner.index && other.origin.SamePlace(owner.origin);
    });
    if (same == owners_.end()) {
      owners_.push_back(owner);
    } else {
      same->origin.way |= owner.origin.way;
    }
    return owners_.size() <= Origins::kMostOwners;
  }

  bool AddPassed(const Origin& argument, size_t frame, std::span<const Hop> route) {
    const auto& [index, call] = route.back();
    return Add(*index, index->owners().ArgumentOf(*call, argument.argument), argument.way, frame,
               route.first(route.size() - 1));
  }

  // Without a caller that leads here, it is whatever all callers pass.
  bool AddFromCaller(const Index& index, const Origin& argument, size_t frame) {
    const std::vector<Route> routes =
        frame + 1 < stack_.size()
            ? RoutesBetween(stack_[frame + 1], FunctionOf(stack_[frame], frame != 0))
            : std::vector<Route>();
    if (routes.empty()) {
      return Add(index, static_cast<OriginsId>(argument.index), argument.way, stack_.size(), {});
    }
    return std::ranges::all_of(
        routes, [&](const Route& route) { return AddPassed(argument, frame + 1, route); });
  }

  const std::span<const StackFrame> stack_;
  Owners owners_;
  int budget_ = 4 * kMaxWaysTried;
};

}  // namespace

Owners OwnersOf(OriginsId origins, std::span<const StackFrame> stack) {
  OwnerSearch search(stack);
  return search.Add(*stack.front().index, origins, 0, 0, {}) ? std::move(search.owners())
                                                             : Owners();
}

bool LeadsElsewhere(const StackFrame& caller, const StackFrame& callee) {
  const Callee target = FunctionOf(callee, /*is_return_address=*/false);
  return target.function != nullptr &&
         caller.index->owners().CallReturningTo(caller.address) != nullptr &&
         RoutesBetween(caller, target).empty();
}

}  // namespace typesight
