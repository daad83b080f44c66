// Finds the binary that a recording saw, and refuses one that may not be it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cli/profiles/profile_commands.h"
#include "client/cli/session/session.h"
#include "core/profile/profile.h"

namespace typesight {

// A profile, and the file that it came from.
struct Recording {
  // "-" is standard input.
  Recording(std::filesystem::path path, const Profile& profile);

  // Whether it names this machine and the release of its running kernel. Empty if it names neither.
  std::optional<bool> IsFromHere() const;

  std::filesystem::path path;
  const Profile& profile;
  // At the latest. Both are empty for a pipe, unless it is perf's and from this machine.
  std::optional<absl::Time> last_sample;
  std::optional<absl::Time> end;
};

class BinaryFinder {
 public:
  // Fails if the options name a file or a folder that does not exist.
  static absl::StatusOr<BinaryFinder> For(Session& session, const ProfileOptions& options);

  // Returns a target that is ready, or one whose status says why not. NOT_FOUND says why no file
  // can be trusted to be the module's.
  absl::StatusOr<Target> Find(const Module& module, const Recording& recording);

  // Where a path of the recording machine is on this one.
  std::filesystem::path Locate(const std::string& path) const;

  bool has_other_root() const { return !options_->symfs.empty(); }

  // Of each --binary-file that no module has gone by so far.
  void WarnOfUnusedFiles() const;

 private:
  struct NamedFile {
    std::string binary;
    std::filesystem::path path;
    bool is_used = false;
  };

  BinaryFinder(Session& session, const ProfileOptions& options)
      : session_(&session), options_(&options) {}

  const std::filesystem::path* FileNamedFor(const Module& module);

  Session* session_;
  const ProfileOptions* options_;
  std::vector<NamedFile> named_;
};

}  // namespace typesight
