#include "core/profile/profile.h"

#include <algorithm>

namespace typesight {

absl::Status Cost::CheckFits() const {
  if (std::max({samples, weight, latency}) != UINT64_MAX) return absl::OkStatus();
  return absl::InvalidArgumentError(
      std::string(latency == UINT64_MAX ? "the latencies" : "the weights") +
      " add up to 2^64 - 1 or more: scale them down");
}

bool ProcessFilter::Keeps(int64_t pid, std::string_view name) const {
  constexpr size_t kLongestName = 15;  // The kernel cuts a process's name to this.
  return keeps_all() || std::ranges::any_of(wanted_, [&](std::string_view wanted) {
           return wanted == name || wanted.substr(0, kLongestName) == name ||
                  wanted == std::to_string(pid);
         });
}

StringId ProcessFilter::LabelOf(int64_t pid, std::string_view name, Profile& profile) const {
  if (!tells_apart_ || (name.empty() && pid == kUnknown)) return StringId::kEmpty;
  return name.empty() ? profile.names.Intern(std::to_string(pid)) : profile.names.Intern(name);
}

}  // namespace typesight
