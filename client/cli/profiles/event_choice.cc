#include "client/cli/profiles/event_choice.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "core/profile/formats/pprof_values.h"

namespace typesight {
namespace {

// "cycles" names "cycles:u", "cpu_core/cycles/" and pprof's "cycles:u_event" too. It does not name
// "cycles:u_sample", which is the same samples in another unit.
bool NamesEvent(const std::string& wanted, const std::string& event) {
  if (wanted == event) return true;
  if (event.ends_with("_sample")) return false;
  const std::string name(PerfEventOf(event));
  const std::vector<std::string> words = absl::StrSplit(name, absl::ByAnyChar("/:,"));
  return wanted == name || std::ranges::count(words, wanted) != 0;
}

std::string DefaultPartOf(const Event& event) {
  // `perf mem record` needs two events for what is one question.
  if (NamesEvent("mem-loads", event.name) || NamesEvent("mem-stores", event.name)) {
    return "mem-loads + mem-stores";
  }
  return event.part.empty() ? event.name : event.part;
}

}  // namespace

absl::StatusOr<std::vector<std::optional<std::string>>> SelectEvents(
    const std::vector<Event>& events, const std::vector<std::string>& wanted) {
  std::vector<std::optional<std::string>> parts;
  std::vector<std::string> names;
  for (const Event& event : events) {
    names.push_back(event.name);
    std::optional<std::string>& part = parts.emplace_back();
    if (std::ranges::any_of(wanted,
                            [&](const std::string& one) { return NamesEvent(one, event.name); })) {
      part = fmt::format("{}", fmt::join(wanted, " + "));
    } else if (wanted.empty() && event.is_default) {
      part = DefaultPartOf(event);
    }
  }
  if (wanted.empty() ||
      std::ranges::any_of(parts, [](const auto& part) { return part.has_value(); })) {
    return parts;
  }
  return absl::NotFoundError(
      fmt::format("there is no event named {}.\n  try: --event with one of {}",
                  fmt::join(wanted, " or "), fmt::join(names, ", ")));
}

}  // namespace typesight
