// `binaries`, `prefetch` and `delete`.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <charconv>

#include "absl/strings/ascii.h"
#include "client/binary_client.h"
#include "client/cli/fleet/fleet_commands.h"
#include "client/cli/session/terminal.h"
#include "client/render/binaries.h"
#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/elf/file_identity.h"

namespace typesight {
namespace {

absl::StatusOr<uint32_t> ParseDays(const std::string& text) {
  const std::string lower = absl::AsciiStrToLower(std::string(Trim(text)));
  uint16_t count = 0;
  const auto [rest, error] = std::from_chars(lower.data(), lower.data() + lower.size(), count);
  const std::string_view unit = Trim(rest);
  if (error == std::errc() && count != 0) {
    if (unit == "d" || unit == "day" || unit == "days") return count;
    if (unit == "w" || unit == "week" || unit == "weeks") return 7 * count;
  }
  return absl::InvalidArgumentError(fmt::format(
      "--unused-for takes days or weeks, such as 90d or 12w, and at least one day; not '{}'",
      Printable(text)));
}

absl::Status DeleteUnused(const BinaryClient& client, const FleetOptions& options) {
  ASSIGN_OR_RETURN(const uint32_t days, ParseDays(options.unused_for));
  ASSIGN_OR_RETURN(const v1::DeleteUnusedResponse reply,
                   client.DeleteUnused(days, options.is_dry_run));
  const std::string_view verb = options.is_dry_run ? "would delete" : "deleted";
  uint64_t bytes = 0;
  for (const v1::DeleteUnusedResponse::Binary& binary : reply.binaries()) {
    bytes += binary.size();
    Print(fmt::format("{}: {} ({})\n", verb, BuildId::FromBytes(binary.build_id()).Hex(),
                      binary.is_alt()
                          ? "an alt file"
                          : fmt::format("idle since {:%F}", fmt::gmtime(binary.idle_since()))));
  }
  Print(fmt::format("In all: {}, with {:.1f} MiB.\n", reply.binaries_size(),
                    static_cast<double>(bytes) / (1 << 20)));
  if (reply.without_record() != 0) {
    Print(fmt::format("Kept, since neither their upload nor a use is on record: {}.\n",
                      reply.without_record()));
  }
  if (!reply.is_partial()) return absl::OkStatus();
  return absl::DeadlineExceededError("listing the store took all of the call's time: run it again");
}

}  // namespace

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
  if (!options.unused_for.empty()) return DeleteUnused(client, options);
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
