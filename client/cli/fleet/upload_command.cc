#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "client/binary_client.h"
#include "client/cli/fleet/fleet_commands.h"
#include "client/cli/fleet/upload_plan.h"
#include "client/cli/session/terminal.h"
#include "client/render/binaries.h"
#include "core/base/files.h"
#include "core/base/status_macros.h"
#include "core/dwarf/package_writer.h"
#include "core/dwarf/unit_ids.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// Offers each of a build's files, even if the daemon lacks nothing: its own may be thinner or
// damaged. One that it has is not sent in full.
class BuildUploader {
 public:
  // `offered` has the files of the builds before it, which may share an alt file.
  BuildUploader(const BinaryClient& client, const PlannedBuild& build, std::set<fs::path>& offered)
      : client_(client), build_(build), offered_(offered) {}

  absl::Status Run() {
    const BinaryFiles& files = build_.files;
    for (const fs::path& file : build_.named) {
      RETURN_IF_ERROR(Offer(build_.id, file, Tell::kAlways));
    }
    RETURN_IF_ERROR(Offer(build_.id, files.debug, Tell::kIfStored));
    RETURN_IF_ERROR(Offer(build_.id, files.executable, Tell::kIfStored));
    RETURN_IF_ERROR(Offer(build_.id, files.symbols, Tell::kIfStored));
    RETURN_IF_ERROR(Offer(build_.alt_id, files.alt, Tell::kIfStored));
    RETURN_IF_ERROR(Offer(build_.id, files.dwp, Tell::kAlways));
    if (files.dwp.empty() && HasSplitDwarf(files.debug)) RETURN_IF_ERROR(PackAndOffer());
    if (!has_reported_) {
      Report("present", {}, files.executable.empty() ? files.debug : files.executable);
    }

    ASSIGN_OR_RETURN(const std::vector<v1::Piece> missing, client_.FindMissing(build_.id.bytes()));
    if (!missing.empty()) {
      Warn(fmt::format("the daemon still lacks for build-id {}: {}", build_.id.Hex(),
                       fmt::join(PieceWords(missing), ", ")));
    }
    return absl::OkStatus();
  }

 private:
  enum class Tell : uint8_t { kAlways, kIfStored };

  absl::Status Offer(const BuildId& id, const fs::path& file, Tell tell) {
    if (file.empty() || !offered_.insert(file).second) return absl::OkStatus();
    const auto progress = [&](double done) {
      if (CanShowProgress()) ShowProgress("uploading: " + file.filename().string(), done);
    };
    const absl::StatusOr<v1::UploadResponse> reply = client_.Upload(id.bytes(), file, progress);
    ClearProgress();
    if (!reply.ok()) {
      return {reply.status().code(), fmt::format("cannot upload {}: {}", file.string(),
                                                 std::string(reply.status().message()))};
    }
    if (reply->stored() || tell == Tell::kAlways) {
      Report(reply->stored() ? "stored" : "present", PieceWords(reply->pieces()), file);
    }
    return absl::OkStatus();
  }

  absl::Status PackAndOffer() {
    ASSIGN_OR_RETURN(const ScratchDir scratch, ScratchDir::Under(fs::temp_directory_path()));
    const fs::path dwp = scratch.path() / build_.files.debug.filename() += ".dwp";
    const absl::StatusOr<size_t> missing = PackSplitUnits(build_.files.debug, dwp);
    if (!missing.ok()) {
      ASSIGN_OR_RETURN(const std::vector<v1::Piece> lacking,
                       client_.FindMissing(build_.id.bytes()));
      return std::ranges::count(lacking, v1::PIECE_DWP) != 0 ? missing.status() : absl::OkStatus();
    }
    if (*missing != 0) {
      Warn(fmt::format("{} lacks {}", build_.files.debug.string(), Counted(*missing, ".dwo file")));
    }
    return Offer(build_.id, dwp, Tell::kAlways);
  }

  void Report(std::string_view result, const std::vector<std::string_view>& pieces,
              const fs::path& file) {
    has_reported_ = true;
    Print(fmt::format("{:<7}  {}  {}{}\n", result, build_.id.Hex(), Printable(file.string()),
                      pieces.empty() ? "" : fmt::format(" ({})", fmt::join(pieces, ", "))));
  }

  const BinaryClient& client_;
  const PlannedBuild& build_;
  std::set<fs::path>& offered_;
  bool has_reported_ = false;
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
  std::set<fs::path> offered;
  for (const PlannedBuild& build : plan.builds) {
    const absl::Status status = BuildUploader(client, build, offered).Run();
    if (!status.ok()) plan.problems.push_back(status);
    if (StopsAllUploads(status)) break;
  }
  return Conclude(plan.problems);
}

}  // namespace typesight
