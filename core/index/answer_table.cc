#include "core/index/answer_table.h"

#include <array>
#include <bit>

#include "core/base/cpu.h"

namespace typesight {
namespace {

// The last that begins at or before the address, or an empty one.
CodeRegion RegionAt(std::span<const CodeRegion> regions, Address address) {
  const CodeRegion* region =
      LastAtOrBefore(regions, address, [](const CodeRegion& some) { return some.range.begin; });
  return region != nullptr ? *region : CodeRegion();
}

AnswerTable::Bit BitIn(const CodeRegion& region, Address address) {
  if (!region.range.Contains(address)) return {};
  const uint64_t distance = address - region.range.begin;
  return {region.first_granule + distance / 64, uint64_t{1} << distance % 64};
}

}  // namespace

AnswerTable::Bit AnswerTable::BitOf(std::span<const CodeRegion> regions, Address address) {
  return BitIn(RegionAt(regions, address), address);
}

inline const AnswerId& AnswerTable::SampledAt(Bit bit) const {
  static constexpr AnswerId kNotInstruction = BareAnswer(Outcome::kNotInstruction);
  static constexpr AnswerId kNoMemoryOperand = BareAnswer(Outcome::kNoMemoryOperand);
  if (bit.mask == 0) return kNotInstruction;
  const CodeGranule& granule = granules[bit.granule];
  if ((granule.answered & bit.mask) != 0) {
    // The last access up to here is the instruction's own, or the compare's before it.
    const uint64_t so_far = granule.accesses() & (bit.mask | (bit.mask - 1));
    return by_access[granule.accesses_before + std::popcount(so_far) - 1];
  }
  return (granule.rowless & bit.mask) != 0 ? kNoMemoryOperand : kNotInstruction;
}

AnswerId AnswerTable::FindSampled(Address address) const {
  return SampledAt(BitOf(regions, address));
}

std::optional<size_t> AnswerTable::RowOf(Address address) const {
  const Bit bit = BitOf(regions, address);
  if (bit.mask == 0 || (granules[bit.granule].answered & bit.mask) == 0) return std::nullopt;
  return &SampledAt(bit) - by_access.data();
}

// A look-up misses the cache twice. Taking each step for a run of addresses overlaps the waits.
void AnswerTable::FindSampled(std::span<const Address> addresses, std::span<AnswerId> ids) const {
  constexpr size_t kRun = 128;
  std::array<Bit, kRun> bits;
  std::array<const AnswerId*, kRun> slots;
  CodeRegion region;  // Nearly all code is in one.
  for (size_t start = 0; start < addresses.size(); start += kRun) {
    const size_t count = std::min(kRun, addresses.size() - start);
    for (size_t i = 0; i < count; ++i) {
      const Address address = addresses[start + i];
      if (!region.range.Contains(address)) region = RegionAt(regions, address);
      bits[i] = BitIn(region, address);
      __builtin_prefetch(granules.data() + bits[i].granule);
    }
    for (size_t i = 0; i < count; ++i) __builtin_prefetch(slots[i] = &SampledAt(bits[i]));
    for (size_t i = 0; i < count; ++i) ids[start + i] = *slots[i];
  }
}

AnswerId AnswerTable::Find(Address address) const {
  return IsFused(address) ? BareAnswer(Outcome::kNoMemoryOperand) : FindSampled(address);
}

bool AnswerTable::IsFused(Address address) const {
  const Bit bit = BitOf(regions, address);
  return bit.mask != 0 && (granules[bit.granule].fused() & bit.mask) != 0;
}

bool AnswerTable::IsJoin(Address address) const {
  const Bit bit = BitOf(regions, address);
  return bit.mask != 0 && (joins[bit.granule] & bit.mask) != 0;
}

Address AnswerTable::AccessOf(Address sample) const {
  if (!IsFused(sample)) return sample;
  for (unsigned length = 1; Find(--sample) == BareAnswer(Outcome::kNotInstruction); ++length) {
    CheckSound(length < kLongestInstruction);
  }
  return sample;
}

}  // namespace typesight
