#include "core/index/answer_table.h"

#include <bit>

namespace typesight {

AnswerTable::Bit AnswerTable::BitOf(std::span<const CodeRegion> regions, Address address) {
  const CodeRegion* region =
      LastAtOrBefore(regions, address, [](const CodeRegion& some) { return some.range.begin; });
  if (region == nullptr || address >= region->range.end) return {};
  const uint64_t distance = address - region->range.begin;
  return {region->first_granule + distance / 64, uint64_t{1} << distance % 64};
}

AnswerId AnswerTable::FindSampled(Address address) const {
  const Bit bit = BitOf(regions, address);
  if (bit.mask == 0) return BareAnswer(Outcome::kNotInstruction);
  const CodeGranule& granule = granules[bit.granule];
  if (((granule.accesses | granule.fused) & bit.mask) != 0) {
    // The last access up to here is the instruction's own, or the compare's before it.
    const uint64_t so_far = granule.accesses & (bit.mask | (bit.mask - 1));
    return by_access[granule.accesses_before + std::popcount(so_far) - 1];
  }
  return BareAnswer((granule.instructions & bit.mask) != 0 ? Outcome::kNoMemoryOperand
                                                           : Outcome::kNotInstruction);
}

AnswerId AnswerTable::Find(Address address) const {
  return IsFused(address) ? BareAnswer(Outcome::kNoMemoryOperand) : FindSampled(address);
}

bool AnswerTable::IsFused(Address address) const {
  const Bit bit = BitOf(regions, address);
  return bit.mask != 0 && (granules[bit.granule].fused & bit.mask) != 0;
}

bool AnswerTable::IsJoin(Address address) const {
  const Bit bit = BitOf(regions, address);
  return bit.mask != 0 && (joins[bit.granule] & bit.mask) != 0;
}

Address AnswerTable::AccessOf(Address sample) const {
  if (!IsFused(sample)) return sample;
  while (Find(--sample) == BareAnswer(Outcome::kNotInstruction)) {
  }
  return sample;
}

}  // namespace typesight
