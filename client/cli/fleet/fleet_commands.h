// The commands that manage a daemon's binaries.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/session/session.h"
#include "client/cli/session/terminal.h"

namespace typesight {

struct FleetOptions {
  SessionOptions session;
  std::vector<std::string> targets;
  std::string dwp_owner;
  std::string unused_for;  // Such as "90d".
  bool is_dry_run = false;
  Format format = Format::kText;
};

// One target's failure does not stop the others, but fails the command.
absl::Status RunUpload(const FleetOptions& options);
absl::Status RunPrefetch(const FleetOptions& options);
absl::Status RunDelete(const FleetOptions& options);

absl::Status RunBinaries(const FleetOptions& options);

// Long enough for a daemon to restart, and short enough for someone who mistyped the port.
inline constexpr std::chrono::seconds kFleetRetryTime(3);

// The build-id that a file or its hex digits stand for.
absl::StatusOr<BuildId> IdOfTarget(const std::string& file_or_id);

// Warns of all the problems but the last, which it returns.
absl::Status Conclude(const std::vector<absl::Status>& problems);

}  // namespace typesight
