#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/cli/profiles/profile_commands.h"
#include "client/cli/session/session.h"
#include "client/report/report.h"
#include "core/profile/advice/aggregate.h"
#include "core/profile/profile.h"

namespace typesight {

// Reads profiles, finds their binaries and resolves their samples. What it returns refers to it.
class ProfileLoader {
 public:
  // Only `with_frames` do uses have a function, a file and a line.
  ProfileLoader(Session& session, const ProfileOptions& options, bool with_frames);

  // Merges the files.
  absl::StatusOr<ResolvedProfile> Load(const std::vector<std::string>& paths);

  // Of a type that some sample touched.
  absl::StatusOr<v1::TypeLayout> LayoutOf(const v1::TypeSummary& type) const;

 private:
  struct File;
  struct SiteCost {
    Site site;
    Cost cost;
  };

  absl::Status AddFile(const std::string& path, ResolvedProfile& result);
  absl::Status AddModule(File& file, const Module& module, std::vector<SiteCost> sites,
                         ResolvedProfile& result);
  absl::StatusOr<std::vector<Use>> ResolveSites(const Target& target, const Module& module,
                                                std::span<const SiteCost> sites);
  absl::Status FindOffsets(const v1::AddressGroup& group, const Symbolization& frames,
                           std::vector<Use>& uses) const;

  Session& session_;
  const ProfileOptions& options_;
  const bool with_frames_;
  v1::Answer unknown_binary_;
  uint32_t files_ = 0;

  std::deque<Resolution> resolutions_;
  std::deque<std::string> binary_names_;
  absl::flat_hash_map<TypeKey, BuildId> homes_;  // A binary that defines each type.
};

// For output that has no place for them.
void WarnOfGaps(const ResolvedProfile& profile);

}  // namespace typesight
