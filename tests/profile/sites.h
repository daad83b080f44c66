#pragma once

#include <fmt/format.h>

#include <map>
#include <random>
#include <string>

#include "core/profile/formats/read_profile.h"

namespace typesight {

using Weights = std::map<std::string, uint64_t>;

// By "module+address", where a module goes by its path or else its id.
inline Weights WeightsOf(const Profile& profile, int event = 0) {
  Weights weights;
  for (const auto& [site, cost] : profile.sites) {
    const Module& module = profile.modules.at(site.module);
    if (site.event != event) continue;
    weights[fmt::format("{}+{:x}", module.path.empty() ? module.id.Key() : module.path,
                        site.address)] += cost.weight;
  }
  return weights;
}

inline absl::StatusOr<Profile> ReadBytes(std::string bytes,
                                         const ProcessFilter& filter = ProcessFilter()) {
  return ReadProfile(Input(std::move(bytes)), filter);
}

// Reads many damaged copies, and returns how many gave neither an error nor a consistent profile.
inline int UnsoundMutations(const std::string& sound) {
  std::mt19937 random(1);
  int unsound = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = sound;
    for (uint32_t edits = 1 + random() % 4; edits > 0; --edits) {
      bytes[random() % bytes.size()] = random() % 2 ? random() : 0xff;
    }
    const absl::StatusOr<Profile> profile = ReadBytes(bytes);
    if (!profile.ok()) continue;
    unsound += std::ranges::any_of(profile->sites, [&](const auto& entry) {
      return entry.first.module >= profile->modules.size() ||
             entry.first.event >= profile->events.size();
    });
  }
  return unsound;
}

}  // namespace typesight
