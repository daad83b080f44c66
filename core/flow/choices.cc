#include "core/flow/choices.h"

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
  if (dated.choice.has_arms)
    changed_at = std::max(changed_at, views_.ChangedAt(operands.data.node));
  if (dated.choice.is_placed) changed_at = std::max(changed_at, views_.ChangedAt(NodeId::kFrame));
  if (changed_at > dated.made_at) dated = {chooser_.Choose(access), views_.now()};
  return dated.choice;
}

}  // namespace typesight
