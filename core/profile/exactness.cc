#include "core/profile/exactness.h"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "absl/strings/ascii.h"

namespace typesight {
namespace {

bool ContainsAny(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return name.find(word) != std::string_view::npos; });
}

// The trace itself, or one of the events that `perf inject --itrace` makes of it.
bool NamesArmSpe(std::string_view name) {
  constexpr std::string_view kInjected[] = {"memory",     "l1d-access",    "l1d-miss",
                                            "llc-access", "llc-miss",      "tlb-access",
                                            "tlb-miss",   "remote-access", "branch-miss"};
  return name.starts_with("arm_spe") || std::ranges::count(kInjected, name) != 0;
}

// POWER marks one instruction as it is dispatched, and keeps its address for the sample. The
// memory events are marked ones there, and need PEBS on Intel's CPUs.
bool NamesMarkedEvent(std::string_view name) {
  return ContainsAny(name, {"pm_mrk_", "mem-loads", "mem-stores"});
}

// The "upp" of "cycles:upp" and of "cpu/event=0x3c/upp", and on hybrid CPUs of
// "cpu_core/cycles:upp/".
std::string_view ModifiersOf(std::string_view name) {
  if (name.ends_with('/') && name.find(':') != std::string_view::npos) name.remove_suffix(1);
  const size_t separator = name.find_last_of(":/");
  if (separator == std::string_view::npos) return {};
  const std::string_view letters = name.substr(separator + 1);
  return letters.find_first_not_of("ukhIGHpPSDWebR") == std::string_view::npos ? letters : "";
}

std::string LowerCase(std::string_view name) { return absl::AsciiStrToLower(std::string(name)); }

}  // namespace

Precision PrecisionOf(const RecordedEvent& event) {
  constexpr uint64_t kPowerMarkedBit = 1 << 8;
  bool is_exact = event.is_from_trace || event.type == PERF_TYPE_TRACEPOINT;
  if (event.type == PERF_TYPE_SOFTWARE) {
    // The kernel raises these from the instruction itself, but for the clocks.
    is_exact = event.config != PERF_COUNT_SW_CPU_CLOCK && event.config != PERF_COUNT_SW_TASK_CLOCK;
  } else if (event.machine.starts_with("ppc64")) {
    is_exact |= (event.type == PERF_TYPE_RAW && (event.config & kPowerMarkedBit) != 0) ||
                NamesMarkedEvent(LowerCase(event.name));
  } else {
    is_exact |= NamesArmSpe(event.name);
  }
  return is_exact ? Precision::kExact : Precision::kSkids;
}

Precision PrecisionByName(std::string_view name) {
  const std::string lower = LowerCase(name);
  // perf accepts `cpu-clock:ppp`, and even chooses it in a virtual machine, but it is a timer.
  if (ContainsAny(lower, {"cpu-clock", "task-clock"})) return Precision::kSkids;
  const std::string_view modifiers = ModifiersOf(name);
  // One `p` asks only for a constant skid.
  if (std::ranges::count(modifiers, 'p') >= 2 || NamesArmSpe(lower) || NamesMarkedEvent(lower) ||
      ContainsAny(lower, {"ibs_op", "ibs_fetch", "faults"})) {
    return Precision::kExact;
  }
  return std::ranges::count(modifiers, 'P') != 0 ? Precision::kExactOnX86 : Precision::kSkids;
}

std::string DescribeAssumption(Precision precision) {
  if (precision == Precision::kSkids) return "";
  return fmt::format(
      "The profile does not say whether samples skid. From the event's name they are assumed to be "
      "exact{}, which --skid overrides.",
      precision == Precision::kExactOnX86 ? " in x86-64 binaries and to skid in others" : "");
}

}  // namespace typesight
