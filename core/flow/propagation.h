// Type propagation: carries views through a function until they settle, forward from a value's
// definition and backward from its uses. Choosing is part of the loop, since the member that a load
// reads decides the type of what it yields. The rounds are bounded by count, so answers are
// repeatable.
#pragma once

#include <vector>

#include "core/flow/choice/choices.h"
#include "core/flow/precedents/guesser.h"
#include "core/flow/views/merger.h"

namespace typesight {

class Propagation {
 public:
  Propagation(const FunctionContext& context, const Values& values, const Uses& uses, Views& views,
              Objects& objects, ObservationLookup& observations, Choices& choices)
      : context_(context),
        values_(values),
        uses_(uses),
        views_(views),
        choices_(choices),
        merger_(context, values, views, objects),
        guesser_(context, values, uses, choices, views, objects, observations) {}

  void Run();

 private:
  void Settle();
  void Forward();
  bool HasCappedInput(const Node& node) const;
  bool InputsChanged(const Node& node, uint32_t since) const;
  ViewList Derive(NodeId id);
  ViewList OfLoad(const Node& load);
  bool IsForeign(TypeId pointee) const;
  ViewList OfResult(const Node& node) const;
  ViewList OfLinear(NodeId id);
  ViewList OfMasked(const Node& masked) const;
  ViewList OfVtableSlot(Value address) const;
  ViewList OfVirtualBase(const View& distance, Value index) const;

  void Backward();
  void FromMember(OperationIndex access);
  void FromLinear(NodeId id);
  std::optional<Signature> SignatureOfPointer(const Operands& call) const;

  const FunctionContext& context_;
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
