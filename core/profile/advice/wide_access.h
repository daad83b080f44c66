// Shares the cost of an access that covers several members among them, by their bytes. Tables, heat
// maps and advice all see only the shares.
#pragma once

#include <cstdint>
#include <vector>

#include "core/profile/profile.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

class WideAccess {
 public:
  static bool IsWide(const v1::Answer& answer) {
    return answer.members_size() > 1 && answer.parts_size() == answer.members_size();
  }

  // `answer` must be wide.
  explicit WideAccess(const v1::Answer& answer);

  // One for each member, as if the instruction touched only that one.
  const std::vector<v1::Answer>& parts() const { return parts_; }

  // One cost for each part. They are whole numbers that add up to `cost`. What one call cannot
  // divide evenly is made up for by the next, so many single samples are shared as their sum is.
  std::vector<Cost> Share(const Cost& cost);

 private:
  uint64_t ShareOf(size_t part, uint64_t total) const;

  std::vector<v1::Answer> parts_;
  // Units are dealt in rounds, in which part n takes those from turns_[n] up to turns_[n + 1].
  std::vector<uint64_t> turns_ = {0};
  Cost dealt_;
};

}  // namespace typesight
