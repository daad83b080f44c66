// Memoises the choice for each access. Propagation asks again in every round, and few views change
// from one round to the next.
#pragma once

#include <vector>

#include "core/flow/choice/chooser.h"

namespace typesight {

class Choices {
 public:
  Choices(const FunctionContext& context, const Values& values, const Uses& uses,
          const Views& views, Objects& objects, ObservationLookup& observations)
      : context_(context),
        values_(values),
        uses_(uses),
        views_(views),
        objects_(objects),
        observations_(observations) {}

  void Reset();

  Access AccessAt(OperationIndex index) const {
    return {context_, values_, uses_, views_, objects_, observations_, index};
  }

  // Chooses again if the views that the choice rests on have changed.
  const Choice& Refresh(OperationIndex access);

  const Choice& operator[](OperationIndex access) const {
    return choices_[positions_[access]].choice;
  }

  // When it was made, on the clock of Views.
  uint32_t MadeAt(OperationIndex access) const { return choices_[positions_[access]].made_at; }

 private:
  struct DatedChoice {
    Choice choice;
    uint32_t made_at = 0;
  };

  const FunctionContext& context_;
  const Values& values_;
  const Uses& uses_;
  const Views& views_;
  Objects& objects_;
  ObservationLookup& observations_;
  std::vector<DatedChoice> choices_;
  std::vector<uint32_t> positions_;  // By operation.
};

}  // namespace typesight
