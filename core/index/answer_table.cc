#include "core/index/answer_table.h"

#include <bit>

namespace typesight {

AnswerId AnswerTable::Find(Address address) const {
  const CodeRegion* region =
      LastAtOrBefore(regions, address, [](const CodeRegion& some) { return some.range.begin; });
  if (region == nullptr || address >= region->range.end)
    return BareAnswer(Outcome::kNotInstruction);
  const uint64_t distance = address - region->range.begin;
  const CodeGranule& granule = granules[region->first_granule + distance / 64];
  const uint64_t bit = uint64_t{1} << distance % 64;
  if ((granule.accesses & bit) != 0)
    return by_access[granule.accesses_before + std::popcount(granule.accesses & (bit - 1))];
  return BareAnswer((granule.instructions & bit) != 0 ? Outcome::kNoMemoryOperand
                                                      : Outcome::kNotInstruction);
}

}  // namespace typesight
