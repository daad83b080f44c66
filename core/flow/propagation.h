#pragma once

#include <vector>

#include "core/flow/chooser.h"
#include "core/flow/merger.h"

namespace typesight {

// Carries views through a function until they settle: forward from where a value comes from, and
// backward from what is done with it. The rounds are bounded, so that answers are repeatable.
class Propagation {
 public:
  Propagation(const Subject& subject, const Values& values, const Uses& uses, Views& views,
              Objects& objects)
      : subject_(subject),
        values_(values),
        uses_(uses),
        views_(views),
        chooser_(subject, values, uses, views, objects),
        merger_(subject, values, views, objects) {}

  void Run();

  const Choice& ChoiceAt(OperationIndex access) const {
    return choices_[choice_of_[access]].choice;
  }

 private:
  struct DatedChoice {
    Choice choice;
    uint32_t made_at = 0;
    bool is_applied = false;
  };

  void Forward();
  bool HasNews(const Node& node, uint32_t since) const;
  ViewList Derive(NodeId id);
  ViewList OfLoad(const Node& load);
  ViewList OfResult(const Node& call) const;
  ViewList OfLinear(const Node& sum) const;
  ViewList OfMasked(const Node& masked) const;
  const Choice& Refresh(OperationIndex access);

  void Backward();
  void FromMember(OperationIndex access);
  void FromLinear(NodeId id);
  std::optional<Signature> SignatureOfPointer(const Operands& call) const;

  const Subject& subject_;
  const Values& values_;
  const Uses& uses_;
  Views& views_;
  Chooser chooser_;
  Merger merger_;
  std::vector<DatedChoice> choices_;
  std::vector<uint32_t> choice_of_;   // By operation.
  std::vector<uint32_t> derived_at_;  // By node.
  std::vector<uint32_t> passed_back_at_;
};

}  // namespace typesight
