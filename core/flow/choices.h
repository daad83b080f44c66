#pragma once

#include <vector>

#include "core/flow/chooser.h"

namespace typesight {

// The present choice for each access of a function.
class Choices {
 public:
  Choices(const Subject& subject, const Values& values, const Uses& uses, const Views& views,
          Objects& objects)
      : values_(values),
        uses_(uses),
        views_(views),
        chooser_(subject, values, uses, views, objects) {}

  void Reset();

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

  const Values& values_;
  const Uses& uses_;
  const Views& views_;
  Chooser chooser_;
  std::vector<DatedChoice> choices_;
  std::vector<uint32_t> positions_;  // By operation.
};

}  // namespace typesight
