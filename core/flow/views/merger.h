// The meet of views at a phi: what holds on every path into it. Two pointers into different structs
// may still agree on a struct inside both, and a pointer that a loop steps gains a stride.
#pragma once

#include "core/flow/views/objects.h"

namespace typesight {

class Merger {
 public:
  Merger(const FunctionContext& context, const Values& values, Views& views, Objects& objects)
      : context_(context), values_(values), views_(views), objects_(objects) {}

  // With `is_optimistic`, loops are taken to change nothing, as their views are not known yet.
  ViewList Merge(NodeId id, bool is_optimistic);

 private:
  using Options = absl::InlinedVector<View, 8>;

  void AddOption(const View& view, Options& options);
  Options OptionsOf(const MergeInput& input);
  void AddInnerObjects(Options& options, InstructionIndex instruction);
  Options Intersect(const Options& left, const Options& right, bool closes_loop);

  const FunctionContext& context_;
  const Values& values_;
  Views& views_;
  Objects& objects_;
  NodeId phi_ = NodeId::kDead;  // The one that is being merged.
};

}  // namespace typesight
