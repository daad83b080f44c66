#include "core/profile/advice/wide_access.h"

#include <algorithm>
#include <numeric>

#include "absl/numeric/int128.h"

namespace typesight {

WideAccess::WideAccess(const v1::Answer& answer) {
  v1::Answer narrow = answer;
  narrow.clear_members();
  narrow.clear_parts();
  uint64_t unit = 0;
  for (int n = 0; n < answer.parts_size(); ++n) {
    const v1::Answer::Part& part = answer.parts(n);
    narrow.set_member(answer.members(n));
    narrow.set_member_type(part.member_type());
    narrow.set_offset(answer.offset() + part.distance());
    narrow.set_width(std::max(1U, part.width()));
    if (answer.has_holding()) narrow.mutable_holding()->clear_holders();
    for (const v1::Holding::Holder& holder : answer.holding().holders()) {
      if (std::cmp_equal(holder.part(), n)) *narrow.mutable_holding()->add_holders() = holder;
    }
    parts_.push_back(narrow);
    narrow.clear_alternatives();  // They are those of the first member.
    unit = std::gcd(unit, narrow.width());
  }
  for (const v1::Answer& part : parts_) turns_.push_back(turns_.back() + part.width() / unit);
}

uint64_t WideAccess::ShareOf(size_t part, uint64_t total) const {
  const uint64_t round = turns_.back();
  return total / round * (turns_[part + 1] - turns_[part]) +
         (std::clamp(total % round, turns_[part], turns_[part + 1]) - turns_[part]);
}

std::vector<Cost> WideAccess::Share(const Cost& cost) {
  const Cost before = dealt_;
  dealt_ += cost;
  std::vector<Cost> shares;
  Cost left = cost;
  for (size_t part = 0; part < parts_.size(); ++part) {
    const auto share = [&](uint64_t Cost::* sum) {
      return ShareOf(part, dealt_.*sum) - ShareOf(part, before.*sum);
    };
    Cost& own = shares.emplace_back(Cost{.samples = share(&Cost::samples),
                                         .weight = share(&Cost::weight),
                                         .latency_samples = share(&Cost::latency_samples)});
    if (own.latency_samples == 0) continue;
    // Latency goes with the samples that measured it, so that each member keeps the mean.
    own.latency = absl::Uint128Low64(absl::uint128(left.latency) * own.latency_samples /
                                     left.latency_samples);
    left.latency -= own.latency;
    left.latency_samples -= own.latency_samples;
  }
  return shares;
}

}  // namespace typesight
