#pragma once

#include <vector>

#include "core/flow/choice/choices.h"
#include "core/flow/precedents/guesser.h"
#include "core/flow/views/merger.h"

namespace typesight {

// Carries views through a function until they settle: forward from where a value comes from, and
// backward from what is done with it. The rounds are bounded, so that answers are repeatable.
class Propagation {
 public:
  Propagation(const Subject& subject, const Values& values, const Uses& uses, Views& views,
              Objects& objects, Choices& choices)
      : subject_(subject),
        values_(values),
        uses_(uses),
        views_(views),
        choices_(choices),
        merger_(subject, values, views, objects),
        guesser_(subject, values, uses, choices, views, objects) {}

  void Run();

 private:
  void Settle();
  void Forward();
  bool HasNews(const Node& node, uint32_t since) const;
  ViewList Derive(NodeId id);
  ViewList OfLoad(const Node& load);
  ViewList OfResult(const Node& node) const;
  ViewList OfLinear(const Node& sum) const;
  ViewList OfMasked(const Node& masked) const;
  ViewList OfVtableSlot(Value address) const;
  ViewList OfVirtualBase(const View& distance, Value index) const;

  void Backward();
  void FromMember(OperationIndex access);
  void FromLinear(NodeId id);
  std::optional<Signature> SignatureOfPointer(const Operands& call) const;

  const Subject& subject_;
  const Values& values_;
  const Uses& uses_;
  Views& views_;
  Choices& choices_;
  Merger merger_;
  Guesser guesser_;
  uint32_t applied_at_ = 0;           // Choices made by then have been passed back.
  std::vector<uint32_t> derived_at_;  // By node.
  std::vector<uint32_t> passed_back_at_;
};

}  // namespace typesight
