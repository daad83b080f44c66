#include <fmt/format.h>
#include <unistd.h>

#include "absl/container/flat_hash_set.h"
#include "client/cli/profiles/binary_finder.h"
#include "client/cli/profiles/profile_commands.h"
#include "client/cli/session/terminal.h"
#include "core/base/status_macros.h"
#include "core/profile/formats/gzip.h"
#include "core/profile/formats/input.h"
#include "core/profile/formats/pprof_file.h"

namespace typesight {
namespace {

absl::StatusOr<PprofFile> ReadPprof(const std::string& path, std::string& bytes) {
  ASSIGN_OR_RETURN(Input input, Input::Open(path));
  ASSIGN_OR_RETURN(bytes, input.Rest(PprofFile::kMaxBytes));
  return PprofFile::Parse(bytes);
}

// Waits for each binary, as a service in this process must be told where they are. A mapping whose
// build-id is missing or cut gets that of its file. Returns whether any did.
absl::StatusOr<bool> FindBinaries(Session& session, const ProfileOptions& options,
                                  PprofFile& file) {
  ASSIGN_OR_RETURN(BinaryFinder finder, BinaryFinder::For(session, options));
  const Profile outline;
  const Recording recording(options.files[0], outline);
  bool is_changed = false;
  absl::flat_hash_set<uint32_t> seen = {Profile::kNoModule};
  for (const PprofFile::Place& place : file.places()) {
    const Module& module = file.modules()[place.module];
    if (!seen.insert(place.module).second || !module.is_file()) continue;
    const absl::StatusOr<Target> found = finder.Find(module, recording);
    if (module.id.empty() && absl::IsNotFound(found.status())) {
      Warn(fmt::format(
          "the profile has no build-id for '{}'.\n  try: --binary-file, or --trust-paths",
          module.path));
      continue;
    }
    ASSIGN_OR_RETURN(const Target target, found);
    if (!target.is_ready()) {
      Warn(std::string(session.WhyNotReady(target).message()));
      continue;
    }
    RETURN_IF_ERROR(session.CheckDebugInfo(target));
    if (module.id == target.id) continue;
    pprof::Profile& message = file.message();
    message.mutable_mapping(place.module - 1)->set_build_id(message.string_table_size());
    message.add_string_table(target.id.Hex());
    is_changed = true;
  }
  finder.WarnOfUnusedFiles();
  return is_changed;
}

}  // namespace

absl::Status RunAnnotateProfile(const ProfileOptions& options) {
  RETURN_IF_ERROR(CheckIsNoInput(options.output, options.files));
  if (options.output.empty() && isatty(STDOUT_FILENO) != 0) {
    return absl::InvalidArgumentError("a profile is not for a terminal.\n  try: --output FILE");
  }
  v1::AnnotateProfileRequest request;
  absl::StatusOr<PprofFile> file = ReadPprof(options.files.at(0), *request.mutable_profile());
  if (!file.ok()) {
    return absl::InvalidArgumentError(options.files[0] + ": " +
                                      std::string(file.status().message()));
  }
  if (options.skid != Skid::kAsRecorded) {
    request.set_meaning(options.skid == Skid::kNever ? v1::SAMPLE_MEANING_EXACT
                                                     : v1::SAMPLE_MEANING_SKIDDED);
  } else if (const std::string note = DescribeAssumption(file->DefaultPrecision()); !note.empty()) {
    Warn(note);
  }

  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ASSIGN_OR_RETURN(const bool is_changed, FindBinaries(*session, options, *file));
  if (is_changed) request.set_profile(Gzip(file->message().SerializeAsString()));
  request.set_leave_out_guesses(options.leaves_out_guesses);
  request.set_wait_ms(60'000);  // Behind a proxy, this call may reach a replica that is cold.
  ASSIGN_OR_RETURN(const auto reply, session->client().Call<v1::AnnotateProfileResponse>(request));
  for (const v1::AnnotateProfileResponse::Binary& binary : reply.binaries()) {
    if (binary.status().state() != v1::BINARY_STATE_MALFORMED) continue;
    Warn(fmt::format("build-id {} is left as it was: {}",
                     BuildId::FromBytes(binary.build_id()).Hex(), binary.status().message()));
  }
  RETURN_IF_ERROR(WriteOutput(options.output, reply.profile()));
  Warn(fmt::format("{} of {} have a data type.", Grouped(reply.labelled_samples()),
                   Counted(reply.samples(), "sample")));
  return absl::OkStatus();
}

}  // namespace typesight
