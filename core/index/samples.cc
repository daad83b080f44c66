#include "core/index/samples.h"

#include "core/base/cpu.h"

namespace typesight {
namespace {

// Without reading the answer, which would miss the cache.
bool StartsInstruction(const AnswerTable& answers, Address address) {
  const AnswerTable::Bit bit = AnswerTable::BitOf(answers.regions, address);
  return bit.mask != 0 && (answers.granules[bit.granule].instructions() & bit.mask) != 0;
}

Blame BlameBefore(const AnswerTable& answers, Address sample) {
  if (!StartsInstruction(answers, sample)) return {sample};
  Address before = sample - 1;
  while (sample - before < kLongestInstruction && !StartsInstruction(answers, before)) --before;
  if (!answers.IsJoin(sample)) return {before};
  const bool follows_access = StartsInstruction(answers, before) &&
                              answers.FindSampled(before) != BareAnswer(Outcome::kNoMemoryOperand);
  return {sample, follows_access ? Outcome::kAmbiguous : Outcome::kNoMemoryOperand};
}

}  // namespace

Blame BlameFor(const AnswerTable& answers, Address sample, SampleMeaning meaning) {
  switch (meaning) {
    case SampleMeaning::kReturnAddress:
      return {sample - 1};
    case SampleMeaning::kSkidded:
      return BlameBefore(answers, sample);
    default:
      return {sample};
  }
}

}  // namespace typesight
