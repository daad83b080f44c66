#pragma once

#include <deque>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/cli/profiles/profile_commands.h"
#include "client/cli/profiles/recorded_callers.h"
#include "client/cli/session/session.h"
#include "core/profile/advice/aggregate.h"
#include "core/profile/advice/use.h"
#include "core/profile/profile.h"

namespace typesight {

struct SiteCost {
  Site site;
  Cost cost;
};

// What a command needs beyond types and members.
struct Details {
  bool frames = false;  // Functions, files and lines.
  bool owners = false;
  bool holdings = false;
  bool stacks = false;
};

// Asks for the answers of one binary's sites. The uses that it returns refer to it.
class SiteResolver {
 public:
  SiteResolver(const Session& session, const ProfileOptions& options, Details details)
      : session_(session), options_(options), details_(details) {}

  absl::StatusOr<v1::Cpu> CpuOf(const Target& target) const;

  // One use for each site, without its cost. Site::is_exact must be final.
  absl::StatusOr<std::vector<Use>> Resolve(const Target& target, const Module& module,
                                           std::span<const SiteCost> sites,
                                           RecordedCallers& callers);

  // Of a type that some site touched.
  absl::StatusOr<v1::TypeLayout> LayoutOf(const v1::TypeSummary& type) const;

 private:
  // Some of a module's sites, which mean the same.
  struct Batch {
    Batch(const Target& target, const Module& module, v1::SampleMeaning meaning);
    void Add(uint64_t address, uint32_t stack, Use& use);

    const Module& module;
    v1::AddressGroup group;
    std::vector<uint32_t> stacks;
    std::vector<Use*> uses;
  };

  absl::Status ResolvePart(const Target& target, const Module& module,
                           std::span<const SiteCost> sites, RecordedCallers& callers,
                           std::span<Use> uses);
  absl::Status Answer(const Batch& batch, bool with_frames, RecordedCallers& callers);
  absl::Status FindOffsets(const Batch& batch, const Symbolization& frames) const;

  const Session& session_;
  const ProfileOptions& options_;
  const Details details_;
  std::deque<Resolution> resolutions_;
  absl::flat_hash_map<TypeKey, BuildId> homes_;  // A binary that defines each type.
};

}  // namespace typesight
