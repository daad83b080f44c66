#include "client/cli/profiles/gaps.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/profile/formats/mapped_files.h"

namespace typesight {
namespace {

bool IsFromDistribution(const std::string& path) {
  constexpr std::array kFolders = {"/usr/lib", "/usr/bin/", "/usr/sbin/",
                                   "/lib",     "/bin/",     "/sbin/"};
  return std::ranges::any_of(kFolders,
                             [&](const char* folder) { return path.starts_with(folder); });
}

// Names the thing to get, and then how to hand it over.
std::string WayOutFor(v1::Outcome outcome, const Module& module, const Host& host,
                      const Session& session) {
  const std::string supply = session.WayToSupply();
  if (module.is_kernel()) {
    const std::string release = host.kernel_release.empty() ? "RELEASE" : host.kernel_release;
    return fmt::format(
        "get {0} of Linux {1}, which is in linux-image-{1}-dbg on Debian, linux-image-{1}-dbgsym "
        "on Ubuntu and kernel-debuginfo on Fedora; {2}",
        module.base == Module::Base::kSymbol ? "the vmlinux" : "the modules' debug files", release,
        supply);
  }
  if (IsFromDistribution(module.path)) {
    return fmt::format(
        "install the distribution's debug package (NAME-dbgsym or NAME-debuginfo), or use its "
        "debuginfod; {}",
        supply);
  }
  if (outcome == v1::OUTCOME_NO_DEBUG_INFO) return supply + "; or build with -g";
  return module.path.empty() ? supply : supply + "; or --symfs DIR, or --binary-file FILE";
}

std::string WhyMissing(const Target& target) {
  if (target.is_ready()) return "not found";
  if (target.status.state() != v1::BINARY_STATE_MISSING) return target.status.message();
  const std::string reason =
      target.is_replaced ? "not found: another build is at its path now" : "not found";
  return target.failure.empty() ? reason : fmt::format("{} ({})", reason, target.failure);
}

std::string WhyNoDebugInfo(const Target& target) {
  if (!target.failure.empty()) return "could not get its debug information: " + target.failure;
  const std::string& lack = target.status.message();
  const bool has_none = lack.empty() || lack.starts_with("has no debug information");
  return has_none ? "no debug information" : lack;
}

}  // namespace

std::optional<Gap> GapFor(v1::Outcome outcome, const Module& module, const Host& host,
                          const absl::StatusOr<Target>& target, const Session& session) {
  Gap gap{module.path.empty() ? "(no path)" : module.path, module.id.Hex(), outcome};
  if (outcome == v1::OUTCOME_UNKNOWN_BINARY && !module.is_file()) {
    gap.reason = module.path == kAnonymousName ? "code that was made at run time has no types"
                                               : "in no mapping that the profile lists";
    return gap;
  }
  if (outcome == v1::OUTCOME_UNKNOWN_BINARY) {
    gap.reason = target.ok() ? WhyMissing(*target) : std::string(target.status().message());
  } else if (outcome == v1::OUTCOME_NO_DEBUG_INFO) {
    gap.reason = WhyNoDebugInfo(*target);
  } else if (outcome == v1::OUTCOME_NO_CODE) {
    gap.reason = "only its debug file was found";
  } else {
    return std::nullopt;
  }
  // The reason for refusing a file names its own way out.
  if (target.ok() || module.is_kernel()) gap.way_out = WayOutFor(outcome, module, host, session);
  return gap;
}

void GapList::Add(const Gap& gap, size_t event, const Cost& cost) {
  entries_.try_emplace({gap.binary, gap.build_id, gap.outcome, gap.reason}, Entry{gap})
      .first->second.costs[event] += cost;
}

// Events weigh in different units, so each one's share counts by its number of samples.
std::vector<Gap> GapList::Finish(const ResolvedProfile& profile) const {
  std::vector<Gap> gaps;
  for (const auto& [key, entry] : entries_) {
    Gap& gap = gaps.emplace_back(entry.gap);
    for (const auto& [event, cost] : entry.costs) {
      const Cost& whole = profile.events[event].total;
      gap.samples += cost.samples;
      gap.share += Fraction(cost.weight, whole.weight) * Fraction(whole.samples, profile.selected);
    }
  }
  std::ranges::stable_sort(gaps, std::greater(), &Gap::share);
  return gaps;
}

}  // namespace typesight
