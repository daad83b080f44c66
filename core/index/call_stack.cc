#include "core/index/call_stack.h"

#include <algorithm>

#include "core/flow/languages/language.h"

namespace typesight {
namespace {

constexpr size_t kMaxTailCalls = 4;  // One after another.
constexpr int kMaxHopsTried = 64;
constexpr int kMaxOriginsVisited = 256;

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

// Whether the function's frame is in the chain of frame pointers, where the rule holds.
bool IsChained(const Image& image, const FrameRule* rule) {
  return rule != nullptr && (rule->base == FramePointerOf(image.traits().cpu) ||
                             (rule->frame_pointer_slot != FrameRule::kUnsaved &&
                              rule->frame_pointer_slot + 1 == rule->return_slot));
}

bool IsEverChained(const Callee& callee) {
  const Program& program = callee.index->program();
  const CodeRange* code =
      LastAtOrBefore(program.debug.code_ranges, callee.function->entry, &CodeRange::begin);
  const auto rules = program.image.frame_rules.lazily();
  for (auto rule = std::ranges::lower_bound(rules, callee.function->entry, {}, &FrameRule::begin);
       code != nullptr && rule != rules.end() && (*rule).begin < code->begin + code->size; ++rule) {
    if (IsChained(program.image, &*rule)) return true;
  }
  return false;
}

// Finds the ways from one frame's call to the function of the frame before it.
class RouteSearch {
 public:
  RouteSearch(const StackFrame& caller, const StackFrame& callee, bool is_return_address)
      : call_(caller.index->owners().CallReturningTo(caller.address)),
        target_(FunctionOf(callee, is_return_address)) {
    const Image& image = callee.index->program().image;
    may_skip_frame_ =
        !caller.is_unwound &&
        !IsChained(image, image.FrameRuleAt(callee.address - (is_return_address ? 1 : 0)));
    if (call_ != nullptr && target_.function != nullptr && !Follow({{caller.index, call_}}))
      routes_.clear();
  }

  // Empty unless they are known to be all that the sample can have come by.
  const std::vector<Route>& routes() const { return routes_; }

  bool has_direct_call() const { return call_ != nullptr && target_.function != nullptr; }
  bool may_skip_frame() const { return may_skip_frame_; }

 private:
  // Returns false if the sample may have come by a way that is not seen.
  bool Follow(const Route& route) {
    const auto& [index, call] = route.back();
    if (call->callee == CallSite::kUnknownCallee || route.size() > kMaxTailCalls || --budget_ < 0)
      return false;
    const Callee reached = DestinationOf(*index, *call, target_);
    if (reached.function == nullptr) return true;
    // The return address would then be that function's, and the sample in something that it called.
    if (may_skip_frame_ && IsEverChained(reached)) return false;
    if (reached == target_) {
      routes_.push_back(route);
      return !LeadsBack(reached, 0);
    }
    return std::ranges::all_of(reached.index->owners().TailCallsOf(*reached.function),
                               [&](const CallSite& next) {
                                 Route longer = route;
                                 longer.push_back({reached.index, &next});
                                 return Follow(longer);
                               });
  }

  // Whether tail calls from a function come to the target again, with other arguments.
  bool LeadsBack(const Callee& from, size_t depth) {
    return std::ranges::any_of(
        from.index->owners().TailCallsOf(*from.function), [&](const CallSite& next) {
          if (next.callee == CallSite::kUnknownCallee || depth == kMaxTailCalls || --budget_ < 0)
            return false;
          const Callee reached = {from.index, &from.index->program().debug[next.callee]};
          return reached == target_ || LeadsBack(reached, depth + 1);
        });
  }

  const CallSite* const call_;
  const Callee target_;
  bool may_skip_frame_ = false;
  int budget_ = kMaxHopsTried;
  std::vector<Route> routes_;
};

// Each method returns false if some origin is unknown.
class OwnerSearch {
 public:
  explicit OwnerSearch(std::span<const StackFrame> stack) : stack_(stack) {}

  // `origins` are in the function of a frame, or in one that `route` leads to from there.
  bool Add(const Index& index, OriginsId origins, uint8_t steps_after, size_t frame,
           std::span<const Hop> route) {
    if (--budget_ < 0) return false;
    return std::ranges::all_of(index.owners()[origins].all(), [&](const Origin& found) {
      const Origin origin = found.Then(steps_after);
      if (origin.is_owner()) return AddOwner({&index, origin});
      if (origin.kind != Origin::Kind::kArgument) return false;
      return route.empty() ? AddFromCaller(index, origin, frame) : AddPassed(origin, frame, route);
    });
  }

  Owners& owners() { return owners_; }

 private:
  bool AddOwner(const Owner& owner) {
    if ((owner.origin.steps & Origin::kBackward) != 0) return false;
    auto* const same = std::ranges::find_if(owners_, [&](const Owner& other) {
      return other.index == owner.index && other.origin.SamePlace(owner.origin);
    });
    if (same == owners_.end()) {
      owners_.push_back(owner);
    } else {
      same->origin.steps |= owner.origin.steps;
    }
    return owners_.size() <= Origins::kMostOwners;
  }

  bool AddPassed(const Origin& argument, size_t frame, std::span<const Hop> route) {
    const auto& [index, call] = route.back();
    return Add(*index, index->owners().ArgumentOf(*call, argument.argument), argument.steps, frame,
               route.first(route.size() - 1));
  }

  // Without a caller that leads here, it is whatever all callers pass.
  bool AddFromCaller(const Index& index, const Origin& argument, size_t frame) {
    const std::vector<Route> routes =
        frame + 1 < stack_.size()
            ? RouteSearch(stack_[frame + 1], stack_[frame], frame != 0).routes()
            : std::vector<Route>();
    if (routes.empty()) {
      return Add(index, static_cast<OriginsId>(argument.index), argument.steps, stack_.size(), {});
    }
    return std::ranges::all_of(
        routes, [&](const Route& route) { return AddPassed(argument, frame + 1, route); });
  }

  const std::span<const StackFrame> stack_;
  Owners owners_;
  int budget_ = kMaxOriginsVisited;
};

}  // namespace

Owners FindOwners(OriginsId origins, std::span<const StackFrame> stack) {
  OwnerSearch search(stack);
  return search.Add(*stack.front().index, origins, 0, 0, {}) ? std::move(search.owners())
                                                             : Owners();
}

bool SkipsFrame(const StackFrame& caller, const StackFrame& callee) {
  if (caller.is_unwound) return false;
  const RouteSearch search(caller, callee, /*is_return_address=*/false);
  if (!search.routes().empty()) return false;
  const Image& image = caller.index->program().image;
  return search.may_skip_frame() &&
         (search.has_direct_call() || IsChained(image, image.FrameRuleAt(caller.address - 1)));
}

}  // namespace typesight
