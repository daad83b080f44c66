// Traces each address, argument and result of a function back to its origins. What those depend
// on in other functions stays open here, and core/index closes it once all are traced.
#pragma once

#include <optional>
#include <vector>

#include "core/flow/owners/sources.h"

namespace typesight {

// A call or a tail call. One whose callee is not known has no arguments.
struct TracedCall {
  Address end = 0;  // The address that it returns to.
  const Function* callee = nullptr;
  bool is_tail_call = false;
  absl::InlinedVector<Origins, 2> arguments;  // Those beyond them are unknown.
};

// What a function hands to others.
struct Handover {
  std::vector<TracedCall> calls;  // By the number that an Origin gives them.
  Origins result;
  std::vector<Address> code_pointers;  // The constants that may be addresses of functions.
};

class OwnerTracer {
 public:
  OwnerTracer(const FunctionContext& context, const Values& values, const Views& views,
              const Choices& choices, const SourceFinder& sources)
      : context_(context), values_(values), views_(views), choices_(choices), sources_(sources) {}

  // For each function. Unless it `is_understood`, every origin in it is unknown.
  void Reset(bool is_understood);

  Origins OfAccess(OperationIndex access);
  // `table_edges` are those of the function's `switch` statements.
  void FindHandover(std::span<const Edge> table_edges, Handover& handover);

 private:
  struct NodeState {
    uint32_t origins = kNowhere;  // A position in `traced_`, once it has been traced.
    uint32_t first_source = kNowhere;
    uint32_t source_count = 0;
    uint32_t search = 0;      // The last search that reached it.
    uint32_t seen_steps = 0;  // Bit n is set if that search reached it with Origin::steps n.
  };

  Origins Trace(const PointerSource& source);
  Origins TraceNode(NodeId start);
  std::span<const PointerSource> SourcesOf(NodeId id);
  TracedCall TraceCall(OperationIndex call);
  bool IsPointer(Value value) const;

  const FunctionContext& context_;
  const Values& values_;
  const Views& views_;
  const Choices& choices_;
  const SourceFinder& sources_;
  bool is_understood_ = false;
  const Routine* routine_ = nullptr;
  std::vector<NodeState> nodes_;
  std::vector<PointerSource> node_sources_;
  std::vector<Origins> traced_;
  std::vector<PointerSource> pending_;
  uint32_t searches_ = 0;
};

// The arguments whose bits are set.
Origins ArgumentsIn(uint8_t set);

}  // namespace typesight
