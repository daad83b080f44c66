#pragma once

#include "core/flow/views/objects.h"

namespace typesight {

// Finds the views that hold on all paths into a merge.
class Merger {
 public:
  Merger(const Subject& subject, const Values& values, const Views& views, Objects& objects)
      : subject_(subject), values_(values), views_(views), objects_(objects) {}

  // With `is_hopeful`, loops are taken to change nothing, as their views are not known yet.
  ViewList Merge(NodeId id, bool is_hopeful);

 private:
  using Options = absl::InlinedVector<View, 8>;

  Options OptionsOf(const MergeInput& input) const;
  void AddInnerObjects(Options& options, InstructionIndex instruction);
  Options Intersect(const Options& left, const Options& right, bool closes_loop) const;

  const Subject& subject_;
  const Values& values_;
  const Views& views_;
  Objects& objects_;
};

}  // namespace typesight
