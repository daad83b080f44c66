#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "client/cli/profiles/binary_finder.h"
#include "client/cli/profiles/profile_commands.h"
#include "client/cli/profiles/site_resolver.h"
#include "client/cli/session/session.h"
#include "client/report/report.h"
#include "core/profile/advice/wide_access.h"
#include "core/profile/formats/symbol_lists.h"
#include "core/profile/profile.h"

namespace typesight {

// Reads profiles, finds their binaries and resolves their samples. What it returns refers to it.
class ProfileLoader {
 public:
  ProfileLoader(Session& session, const ProfileOptions& options, Details details);

  // Merges the files.
  absl::StatusOr<ResolvedProfile> Load(const std::vector<std::string>& paths);

  // Of a type that some sample touched.
  absl::StatusOr<v1::TypeLayout> LayoutOf(const v1::TypeSummary& type) const {
    return resolver_.LayoutOf(type);
  }

 private:
  struct Merge;
  struct File;

  absl::Status AddFile(const std::string& path, Merge& merge);
  absl::Status AddModule(File& file, uint32_t number, std::vector<SiteCost> sites);
  absl::Status DecideSkid(File& file, const absl::StatusOr<Target>& target,
                          std::span<SiteCost> sites) const;
  absl::StatusOr<std::vector<Use>> Resolve(File& file, const Module& module, const Target& target,
                                           std::span<const SiteCost> sites);
  const v1::Answer* AnswerFor(const Site& site, const Event& event, const v1::Answer* answer) const;
  void AddUse(Use use, size_t part, EventUses& event);

  Session& session_;
  const ProfileOptions& options_;
  const Details details_;
  SiteResolver resolver_;
  uint32_t files_ = 0;

  // What uses refer to.
  v1::Answer unknown_binary_;
  v1::Answer idle_;
  v1::Answer other_load_;
  v1::Answer other_store_;
  absl::node_hash_map<std::pair<const v1::Answer*, size_t>, WideAccess> wide_;  // By part too.
  std::deque<std::string> binary_names_;
  std::deque<StringTableBuilder> recorded_names_;
  std::deque<std::vector<NamedPlace>> listed_names_;
  std::deque<Symbolization> frames_of_callers_;
};

// For output that has no place for them: the gaps, and what was assumed.
void WarnOfGaps(const ResolvedProfile& profile);

}  // namespace typesight
