#include "core/profile/formats/perf/perf_stacks.h"

#include <bit>
#include <optional>

namespace typesight {
namespace {

using Word = std::optional<uint64_t>;

// The numbers that the kernel's perf_regs.h gives them.
struct RegisterNumbers {
  int stack_pointer = 0;
  int frame_pointer = 0;
  int link = -1;
  uint64_t address_bits = UINT64_MAX;  // arm64 signs return addresses in the others.
};

RegisterNumbers RegisterNumbersOf(v1::Cpu cpu) {
  if (cpu == v1::CPU_ARM64) return {31, 29, 30, LowBits(48)};
  return cpu == v1::CPU_PPC64LE ? RegisterNumbers{1, 31, 36} : RegisterNumbers{7, 6};
}

Word WordAt(Bytes bytes, uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(uint64_t)) return std::nullopt;
  return ByteReader(bytes.subspan(offset)).Fixed<uint64_t>();
}

}  // namespace

uint32_t PerfStacks::Add(const SampledStack& stack) {
  profile_.may_lack_frames |= stack.is_from_frame_pointers;
  if (stack.memory.empty()) return chains_.Intern(stack.callers);
  profile_.has_stack_copies = true;
  if (!options_.find_unwinding) return chains_.Intern(stack.callers);
  if (free_copies_.empty()) {
    free_copies_.push_back(copies_.size());
    copies_.emplace_back();
  }
  const uint32_t position = free_copies_.back();
  free_copies_.pop_back();
  copies_[position] = {{stack.registers.begin(), stack.registers.end()},
                       stack.register_set,
                       {stack.memory.begin(), stack.memory.end()}};
  copied_bytes_ += stack.memory.size();
  return kFirstCopy + position;
}

void PerfStacks::Release(uint32_t number) {
  if (!IsCopy(number)) return;
  copied_bytes_ -= std::exchange(copies_[number - kFirstCopy], {}).memory.size();
  free_copies_.push_back(number - kFirstCopy);
}

uint32_t PerfStacks::Place(const PerfSample& sample, const AddressSpace& memory) {
  const RawCallers& callers = IsCopy(sample.stack)
                                  ? Unwind(sample.ip, copies_[sample.stack - kFirstCopy], memory)
                                  : chains_[sample.stack];
  return profile_.stacks.Intern(memory.Place(callers, profile_));
}

RawCallers PerfStacks::Unwind(uint64_t ip, const Copy& copy, const AddressSpace& memory) const {
  const auto unwinding_at = [&](uint64_t address) {
    const Region* region = memory.Find(address);
    return region != nullptr ? &options_.find_unwinding(region->module, address - region->bias)
                             : nullptr;
  };
  const auto sampled = [&](int number) -> Word {
    if (number < 0 || (copy.register_set >> number & 1) == 0) return std::nullopt;
    return WordAt(copy.registers,
                  sizeof(uint64_t) * std::popcount(copy.register_set & LowBits(number)));
  };
  RawCallers callers;
  const Unwinding* frame = unwinding_at(ip);
  if (frame == nullptr) return callers;
  const RegisterNumbers numbers = RegisterNumbersOf(frame->cpu);
  const Word bottom = sampled(numbers.stack_pointer);
  Word stack_pointer = bottom;
  Word frame_pointer = sampled(numbers.frame_pointer);
  Word link = sampled(numbers.link);
  while (bottom && frame != nullptr && frame->rule.base() != v1::FrameRule::BASE_UNSPECIFIED) {
    const v1::FrameRule& rule = frame->rule;
    const Word base =
        rule.base() == v1::FrameRule::BASE_STACK_POINTER ? stack_pointer : frame_pointer;
    if (!base) break;
    stack_pointer = *base + rule.offset();
    // An epilogue leaves a rule in force for a slot that it has popped, and the value in its
    // register.
    const auto restored = [&](int32_t slot, Word in_register) {
      const uint64_t address = *stack_pointer + slot;
      return slot == 0 || address < *bottom ? in_register : WordAt(copy.memory, address - *bottom);
    };
    const Word caller = restored(rule.return_address(), std::exchange(link, std::nullopt));
    if (!caller) break;
    callers.push_back(*caller & numbers.address_bits);
    if (callers.size() == kCallersKept) break;
    frame_pointer =
        rule.is_frame_pointer_lost() ? Word() : restored(rule.frame_pointer(), frame_pointer);
    frame = unwinding_at(callers.back() - 1);
  }
  return callers;
}

}  // namespace typesight
