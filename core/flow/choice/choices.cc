#include "core/flow/choice/choices.h"

#include <algorithm>

namespace typesight {

void Choices::Reset() {
  choices_.clear();
  choices_.resize(uses_.accesses().size());
  positions_.resize(values_.operands.size());
  for (uint32_t i = 0; i < choices_.size(); ++i) positions_[uses_.accesses()[i]] = i;
}

const Choice& Choices::Refresh(OperationIndex access) {
  DatedChoice& dated = choices_[positions_[access]];
  const Operands& operands = values_.operands[access];
  uint32_t changed_at = views_.ChangedAt(operands.address.node);
  if (dated.choice.arms.size() > 1) {
    changed_at = std::max(changed_at, views_.ChangedAt(operands.data.node));
  }
  if (views_.ChangedAt(NodeId::kFrame) > dated.made_at) {
    views_.ForEach(operands.address, [&](const View& view) {
      if (view.space == Space::kFrame) changed_at = views_.now();
    });
  }
  if (changed_at > dated.made_at) dated = {Choose(AccessAt(access)), views_.now()};
  return dated.choice;
}

}  // namespace typesight
