#include "server/service/queries/callers.h"

#include "core/base/status_macros.h"
#include "proto/answer_rows.h"
#include "server/service/queries/locator.h"

namespace typesight {

absl::StatusOr<Callers> Callers::For(const Groups& groups, std::span<const Lookup> lookups) {
  Callers all;
  for (const v1::AddressGroup& group : groups) {
    all.callers_.resize(all.callers_.size() + group.addresses_size());
  }
  auto next = all.callers_.begin() + 1;
  for (int position = 0; const v1::AddressGroup& group : groups) {
    RETURN_IF_ERROR(all.Check(group));
    const std::span own(std::exchange(next, next + group.addresses_size()), group.addresses_size());
    const IndexPtr& binary = lookups[position++].index;
    if (!binary) continue;
    ASSIGN_OR_RETURN(const Locator locator, Locator::For(*binary, group.form()));
    for (int n = 0; n < group.addresses_size(); ++n) {
      own[n] = {locator.CallerAt(group.addresses(n)), group.caller().empty() ? 0 : group.caller(n)};
      own[n].frame.is_unwound = group.is_unwound();
    }
  }
  return all;
}

absl::Status Callers::Check(const v1::AddressGroup& group) const {
  if (!group.caller().empty() && group.caller_size() != group.addresses_size()) {
    return absl::InvalidArgumentError("a group needs one caller for each address, or none");
  }
  if (AllBelow(group.caller(), static_cast<int>(callers_.size()))) return absl::OkStatus();
  return absl::InvalidArgumentError("a caller's number is beyond the addresses of `callers`");
}

Stack Callers::StackOf(StackFrame sample, const v1::AddressGroup& group, int n) const {
  Stack stack = {sample};
  for (const Caller* caller = &callers_[group.caller().empty() ? 0 : group.caller(n)];
       caller->frame.index != nullptr && stack.size() <= kMaxCallersFollowed;
       caller = &callers_[caller->next]) {
    stack.push_back(caller->frame);
  }
  return stack;
}

}  // namespace typesight
