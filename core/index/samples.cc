#include "core/index/samples.h"

#include "core/base/cpu.h"

namespace typesight {
namespace {

// Without reading the answer, which would miss the cache.
bool StartsInstruction(const AnswerTable& answers, Address address) {
  const AnswerTable::Bit bit = AnswerTable::BitOf(answers.regions, address);
  return bit.mask != 0 && (answers.granules[bit.granule].instructions() & bit.mask) != 0;
}

// In address order. Where no instruction starts, the address stands for itself.
Address InstructionBefore(const AnswerTable& answers, Address address) {
  if (!StartsInstruction(answers, address)) return address;
  Address before = address - 1;
  while (address - before < kLongestInstruction && !StartsInstruction(answers, before)) --before;
  return before;
}

Blame BlameBefore(const AnswerTable& answers, Address sample) {
  if (!answers.IsJoin(sample)) return {InstructionBefore(answers, sample)};
  const auto joins = answers.join_answers.lazily();
  const auto join = std::ranges::lower_bound(joins, sample, {},
                                             [](const JoinAnswer& some) { return some.address; });
  const bool is_listed = join != joins.end() && (*join).address == sample;
  return {sample, is_listed ? (*join).answer : BareAnswer(Outcome::kNoMemoryOperand)};
}

// A jump takes no time of its own, so unless it accesses memory it stands for the instruction
// before it. That is how the two arms of an `if` can agree, though one of them ends in a jump.
Address BlameForJump(const AnswerTable& answers, Address jump) {
  const bool is_bare = answers.FindSampled(jump) == BareAnswer(Outcome::kNoMemoryOperand);
  return is_bare && !answers.IsJoin(jump) ? InstructionBefore(answers, jump) : jump;
}

}  // namespace

std::optional<Address> BlameFor(const AnswerTable& answers, const Predecessor& predecessor) {
  if (predecessor.last == Predecessor::kUnknown) return std::nullopt;
  return predecessor.is_jump ? BlameForJump(answers, predecessor.last) : predecessor.last;
}

Blame BlameFor(const AnswerTable& answers, Address sample, SampleMeaning meaning) {
  switch (meaning) {
    case SampleMeaning::kReturnAddress:
      return {sample - 1};
    case SampleMeaning::kSkidded:
      return BlameBefore(answers, sample);
    case SampleMeaning::kFellThrough:
      return {InstructionBefore(answers, sample)};
    case SampleMeaning::kJump:
      return {BlameForJump(answers, sample)};
    default:
      return {sample};
  }
}

}  // namespace typesight
