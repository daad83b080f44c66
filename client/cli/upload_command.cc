#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "client/binary_client.h"
#include "client/cli/fleet_commands.h"
#include "client/cli/terminal.h"
#include "client/cli/upload_plan.h"
#include "client/render/binaries.h"
#include "core/base/status_macros.h"
#include "core/dwarf/package_writer.h"
#include "core/dwarf/unit_ids.h"
#include "server/files.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

bool IsSplit(const fs::path& debug_file) {
  return !debug_file.empty() &&
         !SkeletonUnitIds(debug_file).value_or(std::vector<uint64_t>()).empty();
}

// Sends one build's files, asking after each what the daemon still lacks: only the debug file shows
// it that an alt file or a dwp is needed.
class BuildUploader {
 public:
  BuildUploader(const BinaryClient& client, const PlannedBuild& build)
      : client_(client), build_(build) {}

  absl::Status Run() {
    const BinaryFiles& files = build_.files;
    RETURN_IF_ERROR(AskWhatIsMissing());
    for (const fs::path& file : build_.named) RETURN_IF_ERROR(Send(build_.id, file));
    if (Lacks(v1::PIECE_DEBUG)) RETURN_IF_ERROR(Send(build_.id, files.debug));
    if (Lacks(v1::PIECE_EXECUTABLE)) RETURN_IF_ERROR(Send(build_.id, files.executable));
    if (Lacks(v1::PIECE_ALT)) RETURN_IF_ERROR(Send(build_.alt_id, files.alt));
    // The daemon's package may have come before the debug file, and so never have been checked.
    RETURN_IF_ERROR(Send(build_.id, files.dwp));
    // It may also have been packed while some .dwo files were missing.
    if (files.dwp.empty() && IsSplit(files.debug)) RETURN_IF_ERROR(PackAndSend());

    if (sent_.empty())
      Report("present", {}, files.executable.empty() ? files.debug : files.executable);
    if (!missing_.empty()) {
      Warn(fmt::format("the daemon still lacks for build-id {}: {}", build_.id.Hex(),
                       fmt::join(PieceWords(missing_), ", ")));
    }
    return absl::OkStatus();
  }

 private:
  bool Lacks(v1::Piece piece) const { return std::ranges::count(missing_, piece) != 0; }

  absl::Status AskWhatIsMissing() {
    ASSIGN_OR_RETURN(missing_, client_.FindMissing(build_.id.bytes()));
    return absl::OkStatus();
  }

  absl::Status Send(const BuildId& id, const fs::path& file) {
    if (file.empty() || !sent_.insert(file).second) return absl::OkStatus();
    const auto progress = [&](double done) {
      if (CanShowProgress()) ShowProgress("uploading: " + file.filename().string(), done);
    };
    const absl::StatusOr<v1::UploadResponse> reply = client_.Upload(id.bytes(), file, progress);
    if (CanShowProgress()) ClearProgress();
    if (!reply.ok()) {
      return {reply.status().code(), fmt::format("cannot upload {}: {}", file.string(),
                                                 std::string(reply.status().message()))};
    }
    Report(reply->stored() ? "stored" : "present", PieceWords(reply->pieces()), file);
    return AskWhatIsMissing();
  }

  absl::Status PackAndSend() {
    ASSIGN_OR_RETURN(const ScratchDir scratch, ScratchDir::Under(fs::temp_directory_path()));
    const fs::path dwp = scratch.path() / build_.files.debug.filename() += ".dwp";
    const absl::StatusOr<size_t> missing = PackSplitUnits(build_.files.debug, dwp);
    if (!missing.ok()) return Lacks(v1::PIECE_DWP) ? missing.status() : absl::OkStatus();
    if (*missing != 0) {
      Warn(fmt::format("{} lacks {}", build_.files.debug.string(), Counted(*missing, ".dwo file")));
    }
    return Send(build_.id, dwp);
  }

  void Report(std::string_view result, const std::vector<std::string_view>& pieces,
              const fs::path& file) const {
    Print(fmt::format("{:<7}  {}  {}{}\n", result, build_.id.Hex(), Printable(file.string()),
                      pieces.empty() ? "" : fmt::format(" ({})", fmt::join(pieces, ", "))));
  }

  const BinaryClient& client_;
  const PlannedBuild& build_;
  std::vector<v1::Piece> missing_;
  std::set<fs::path> sent_;
};

// Whether the next build would fail in the same way.
bool StopsAllUploads(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsUnauthenticated(error) ||
         absl::IsPermissionDenied(error);
}

}  // namespace

absl::Status RunUpload(const FleetOptions& options) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  const BinaryClient client(*session->connection(), kFleetRetryTime);
  ASSIGN_OR_RETURN(const BuildId dwp_owner,
                   options.dwp_owner.empty() ? BuildId() : IdOfTarget(options.dwp_owner));
  const std::vector<std::string>& debug_dirs = options.session.debug_dirs;
  UploadPlan plan =
      PlanUpload(options.targets,
                 SearchPlaces::OnThisMachine({debug_dirs.begin(), debug_dirs.end()}), dwp_owner);
  if (plan.builds.empty() && plan.problems.empty()) {
    return absl::NotFoundError("found no ELF file with a build-id to upload");
  }
  for (const PlannedBuild& build : plan.builds) {
    const absl::Status status = BuildUploader(client, build).Run();
    if (!status.ok()) plan.problems.push_back(status);
    if (StopsAllUploads(status)) break;
  }
  return Conclude(plan.problems);
}

}  // namespace typesight
