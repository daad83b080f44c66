// `binaries`, `prefetch` and `delete`.
#include <fmt/format.h>

#include "client/binary_client.h"
#include "client/cli/fleet/fleet_commands.h"
#include "client/cli/session/terminal.h"
#include "client/render/binaries.h"
#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/elf/file_identity.h"

namespace typesight {

absl::StatusOr<BuildId> IdOfTarget(const std::string& file_or_id) {
  const absl::StatusOr<FileIdentity> file = Identify(file_or_id);
  if (file.ok()) return file->id;
  if (std::optional<BuildId> id = ParseBuildId(file_or_id)) return *std::move(id);
  return file.status();
}

absl::Status Conclude(const std::vector<absl::Status>& problems) {
  for (size_t n = 0; n + 1 < problems.size(); ++n) Warn(std::string(problems[n].message()));
  return problems.empty() ? absl::OkStatus() : problems.back();
}

absl::Status RunBinaries(const FleetOptions& options) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ASSIGN_OR_RETURN(const std::vector<v1::BinaryInfo> binaries,
                   BinaryClient(*session->connection(), kFleetRetryTime).List());
  if (options.format == Format::kText) {
    Print(BinariesText(binaries, StandardPainter()));
  } else {
    for (const v1::BinaryInfo& binary : binaries) Print(BinaryJson(binary).Line());
  }
  return absl::OkStatus();
}

absl::Status RunPrefetch(const FleetOptions& options) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  std::vector<absl::Status> problems;
  for (const std::string& name : options.targets) {
    if (const absl::StatusOr<Target> target = session->Require(name); target.ok()) {
      Print(fmt::format("ready: {}\n", Printable(target->name)));
    } else {
      problems.push_back(target.status());
    }
  }
  return Conclude(problems);
}

absl::Status RunDelete(const FleetOptions& options) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  const BinaryClient client(*session->connection(), kFleetRetryTime);
  const auto remove = [&](const std::string& name) -> absl::Status {
    ASSIGN_OR_RETURN(const BuildId id, IdOfTarget(name));
    ASSIGN_OR_RETURN(const bool found, client.Delete(id.bytes()));
    if (!found) return absl::NotFoundError("the daemon has no upload or index of " + id.Hex());
    Print(fmt::format("deleted: {}\n", id.Hex()));
    return absl::OkStatus();
  };
  std::vector<absl::Status> problems;
  for (const std::string& name : options.targets) {
    if (absl::Status status = remove(name); !status.ok()) problems.push_back(std::move(status));
  }
  return Conclude(problems);
}

}  // namespace typesight
