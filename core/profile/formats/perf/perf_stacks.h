#pragma once

#include <cstdint>
#include <vector>

#include "core/profile/formats/perf/perf_events.h"

namespace typesight {

// Keeps the call stacks of samples until their turn comes, when it is known what was mapped.
class PerfStacks {
 public:
  PerfStacks(const StackOptions& options, Profile& profile) : options_(options), profile_(profile) {
    profile.may_lack_frames = false;
  }

  bool is_wanted() const { return options_.keeps_stacks; }

  // Returns a number for PerfSample::stack, or 0. Each such sample must be released once.
  uint32_t Add(const SampledStack& stack);
  void Release(uint32_t number);

  // Equal numbers stand for equal stacks, unless they are of copies.
  static bool IsCopy(uint32_t number) { return number >= kFirstCopy; }
  size_t copied_bytes() const { return copied_bytes_; }

  // Its number in Profile::stacks.
  uint32_t Place(const PerfSample& sample, const AddressSpace& memory);

 private:
  static constexpr uint32_t kFirstCopy = uint32_t{1} << 31;

  struct Copy {
    std::vector<uint8_t> registers;
    uint64_t register_set = 0;
    std::vector<uint8_t> memory;
  };

  RawCallers Unwind(uint64_t ip, const Copy& copy, const AddressSpace& memory) const;

  const StackOptions& options_;
  Profile& profile_;
  StackTable<RawCallers> chains_;
  std::vector<Copy> copies_;
  std::vector<uint32_t> free_copies_;
  size_t copied_bytes_ = 0;
};

}  // namespace typesight
