#include <fmt/format.h>
#include <unistd.h>

#include "absl/container/flat_hash_set.h"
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

// Waits for each binary, as a service in this process must be told where they are. Gives mappings
// that lack a build-id that of the file at their path, if `trust_paths`. Returns whether any got
// one.
absl::StatusOr<bool> FindBinaries(Session& session, bool trust_paths, PprofFile& file) {
  bool is_changed = false;
  absl::flat_hash_set<uint32_t> seen = {Profile::kNoModule};
  for (const PprofFile::Place& place : file.places()) {
    const Module& module = file.modules()[place.module];
    if (!seen.insert(place.module).second || module.base == Module::Base::kNone) continue;
    if (module.id.empty() && !trust_paths) {
      Warn(fmt::format("the profile has no build-id for '{}'.\n  try: --trust-paths", module.path));
      continue;
    }
    ASSIGN_OR_RETURN(const Target target, session.FindRecorded(module.id, module.path));
    if (!target.is_ready()) {
      Warn(std::string(session.WhyNotReady(target).message()));
      continue;
    }
    RETURN_IF_ERROR(session.CheckDebugInfo(target));
    if (!module.id.empty()) continue;
    pprof::Profile& message = file.message();
    message.mutable_mapping(place.module - 1)->set_build_id(message.string_table_size());
    message.add_string_table(target.id.Hex());
    is_changed = true;
  }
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
  request.set_meaning(options.IsExact(file->HasExactSamples()) ? v1::SAMPLE_MEANING_EXACT
                                                               : v1::SAMPLE_MEANING_SKIDDED);

  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ASSIGN_OR_RETURN(const bool is_changed, FindBinaries(*session, options.trust_paths, *file));
  if (is_changed) request.set_profile(Gzip(file->message().SerializeAsString()));
  request.set_leave_out_guesses(options.leaves_out_guesses);
  request.set_wait_ms(60'000);  // Behind a proxy, this call may reach a replica that is cold.
  ASSIGN_OR_RETURN(const auto reply, session->client().Call<v1::AnnotateProfileResponse>(request));
  RETURN_IF_ERROR(WriteOutput(options.output, reply.profile()));
  Warn(fmt::format("{} of {} have a data type.", Grouped(reply.labelled_samples()),
                   Counted(reply.samples(), "sample")));
  return absl::OkStatus();
}

}  // namespace typesight
