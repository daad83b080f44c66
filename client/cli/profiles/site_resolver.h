#pragma once

#include <deque>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/cli/profiles/profile_commands.h"
#include "client/cli/session/session.h"
#include "core/profile/advice/aggregate.h"
#include "core/profile/advice/use.h"
#include "core/profile/profile.h"

namespace typesight {

struct SiteCost {
  Site site;
  Cost cost;
};

// Asks for the answers of one binary's sites. The uses that it returns refer to it.
class SiteResolver {
 public:
  // Only `with_frames` do uses have a function, a file and a line.
  SiteResolver(const Session& session, const ProfileOptions& options, bool with_frames)
      : session_(session), options_(options), with_frames_(with_frames) {}

  absl::StatusOr<v1::Cpu> CpuOf(const Target& target) const;

  // One use for each site, without its cost. Site::is_exact must be final.
  absl::StatusOr<std::vector<Use>> Resolve(const Target& target, const Module& module,
                                           std::span<const SiteCost> sites);

  // Of a type that some site touched.
  absl::StatusOr<v1::TypeLayout> LayoutOf(const v1::TypeSummary& type) const;

 private:
  // Some of a module's sites, which mean the same.
  struct Batch {
    Batch(const Target& target, const Module& module, v1::SampleMeaning meaning);
    void Add(uint64_t address, Use& use);

    v1::AddressGroup group;
    std::vector<Use*> uses;
  };

  absl::Status Answer(const Batch& batch, bool with_frames);
  absl::Status FindOffsets(const Batch& batch, const Symbolization& frames) const;

  const Session& session_;
  const ProfileOptions& options_;
  const bool with_frames_;
  std::deque<Resolution> resolutions_;
  absl::flat_hash_map<TypeKey, BuildId> homes_;  // A binary that defines each type.
};

}  // namespace typesight
