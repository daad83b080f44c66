#include "client/report/name_filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "client/render/short_names.h"
#include "client/render/text.h"

namespace typesight {
namespace {

constexpr size_t kMostSuggestions = 5;
constexpr size_t kLongestCompared = 100;

std::string PlainForm(std::string_view name) {
  std::string plain = absl::StrReplaceAll(ShortName(WithoutKeyword(name)), {{" ", ""}});
  if (plain.ends_with("[]")) plain.resize(plain.size() - 2);
  return plain;
}

// All that follows a "::" or a "." outside of template arguments, and the whole.
std::vector<std::string_view> EndingsOf(std::string_view name) {
  std::vector<std::string_view> endings = {name};
  int depth = 0;
  for (size_t at = 0; at < name.size(); ++at) {
    depth += name[at] == '<' ? 1 : name[at] == '>' ? -1 : 0;
    if (depth == 0 && (name[at] == '.' || name.substr(0, at + 1).ends_with("::"))) {
      endings.push_back(name.substr(at + 1));
    }
  }
  return endings;
}

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t n = 1; n < row.size(); ++n) {
      const size_t replaced = diagonal + (letter == b[n - 1] ? 0 : 1);
      diagonal = std::exchange(row[n], std::min({row[n] + 1, row[n - 1] + 1, replaced}));
    }
  }
  return row.back();
}

// Empty if it is neither a few letters away nor has what was typed in it.
std::optional<size_t> DistanceTo(std::string_view name, std::string_view wanted) {
  const std::string plain = absl::AsciiStrToLower(PlainForm(name));
  const std::string typed = absl::AsciiStrToLower(PlainForm(wanted)).substr(0, kLongestCompared);
  size_t least = SIZE_MAX;
  for (const std::string_view ending : EndingsOf(plain)) {
    least = std::min(least, EditDistance(ending.substr(0, kLongestCompared), typed));
  }
  const bool is_near = least <= (typed.size() + 2) / 3 || plain.find(typed) != std::string::npos;
  return is_near ? std::optional(least) : std::nullopt;
}

}  // namespace

bool NameFilter::Wants(const std::string& name) {
  if (wants_all()) return true;
  const auto [verdict, is_new] = verdicts_.try_emplace(name);
  if (is_new) {
    const std::string plain = PlainForm(name);
    verdict->second = std::ranges::any_of(wanted_, [&](const std::string& wanted) {
      return std::ranges::count(EndingsOf(plain), PlainForm(wanted)) != 0;
    });
  }
  return verdict->second;
}

std::string NameFilter::WhyNone(std::string_view noun, std::string_view sort_key) const {
  std::set<std::pair<size_t, std::string>> near;
  for (const auto& [name, is_wanted] : verdicts_) {
    for (const std::string& wanted : wanted_) {
      if (const auto distance = DistanceTo(name, wanted)) near.emplace(*distance, ShortName(name));
    }
  }
  std::vector<std::string> names;
  for (const auto& [distance, name] : near) {
    if (names.size() < kMostSuggestions) names.push_back(Elided(name, kLongestCompared));
  }
  return fmt::format(
      "no sample touches {} named {}.\n{}  try: typesight report --sort {}, which lists them", noun,
      fmt::join(wanted_, " or "),
      names.empty() ? "" : fmt::format("  did you mean: {}\n", fmt::join(names, ", ")), sort_key);
}

}  // namespace typesight
