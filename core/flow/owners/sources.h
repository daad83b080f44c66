// One step back from a pointer: to the member or global that it was read from or points into, or
// else to an earlier pointer whose owner it shares. tracer.h follows these steps to their end.
#pragma once

#include <optional>
#include <span>

#include "absl/container/inlined_vector.h"
#include "core/flow/choice/choices.h"
#include "core/flow/owners/origins.h"

namespace typesight {

// A node's origin is that of the outermost object which its views show. A pointer to a member of
// that object is the same node, so the member is looked for wherever the views are left behind:
// at a call, a return or a merge.
struct PointerSource {
  Origin origin;  // If its kind is kNone, the origin is that of `from`, and then these steps.
  NodeId from = NodeId::kZero;  // A null pointer has neither.
};

using PointerSources = absl::InlinedVector<PointerSource, 2>;

class SourceFinder {
 public:
  // Where a pointer is in the outermost record that is known to be around it.
  struct Interior {
    std::span<const MemberPath> paths;  // Empty if there is no such record.
    int64_t lead = 0;                   // They end this many bytes after the pointer.
    bool is_lost = false;  // It is in one of the record's members, and an index decides which.
  };

  SourceFinder(const FunctionContext& context, const ControlFlow& flow, const Values& values,
               const Uses& uses, const Views& views, Objects& objects, const Choices& choices)
      : context_(context),
        flow_(flow),
        values_(values),
        uses_(uses),
        views_(views),
        objects_(objects),
        choices_(choices) {}

  // One for each way in which the node is made.
  PointerSources OfNode(NodeId id) const;

  // Of the address of an access.
  PointerSource OfAccess(OperationIndex access) const;

  // Of a pointer that is handed on as one to `wanted`, which may be void.
  PointerSource OfPointer(Value value, InstructionIndex instruction, TypeId wanted) const;

 private:
  PointerSource OfRoot(OperationIndex access) const;
  PointerSource OfObjectAt(Value value, InstructionIndex instruction) const;
  PointerSource OfContent(OperationIndex access) const;
  std::optional<PointerSource> OfNewStorage(NodeId result) const;
  Interior InteriorOf(Value value, InstructionIndex instruction, TypeId wanted) const;
  PointerSources OfMerge(NodeId id) const;
  PointerSource OfSum(const Node& sum) const;
  bool IsNextInLoop(OperationIndex load) const;

  const FunctionContext& context_;
  const ControlFlow& flow_;
  const Values& values_;
  const Uses& uses_;
  const Views& views_;
  Objects& objects_;
  const Choices& choices_;
};

}  // namespace typesight
