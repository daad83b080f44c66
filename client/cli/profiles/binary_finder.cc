#include "client/cli/profiles/binary_finder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>

#include "client/cli/session/terminal.h"
#include "core/base/file_descriptor.h"
#include "core/base/status_macros.h"
#include "core/elf/file_identity.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// A file as it is now.
struct LocalFile {
  Inode inode;
  absl::Time written;
  absl::Time changed;  // When it was last written, renamed, linked or given other rights.
  absl::Time born;     // Where the file system does not tell, when it was last changed.

  static std::optional<LocalFile> At(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    uint64_t generation = 0;  // It stays 0 where the file system does not tell.
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    ioctl(file.get(), FS_IOC_GETVERSION, &generation);
    struct statx birth{};
    statx(AT_FDCWD, path.c_str(), 0, STATX_BTIME, &birth);
    const timespec born = (birth.stx_mask & STATX_BTIME) != 0
                              ? timespec{birth.stx_btime.tv_sec, birth.stx_btime.tv_nsec}
                              : status.st_ctim;
    return LocalFile{{status.st_dev, status.st_ino, generation},
                     absl::TimeFromTimespec(status.st_mtim),
                     absl::TimeFromTimespec(status.st_ctim),
                     absl::TimeFromTimespec(born)};
  }

  bool HasInodeOf(const Module& module) const {
    return module.inode.number != 0 && module.inode.MayBe(inode);
  }
};

// perf's clock counts from the boot. This is the latest that one of its times can be, if it is of
// this boot. A time of an earlier boot was earlier still.
absl::Time LatestTimeOf(std::chrono::nanoseconds since_boot) {
  constexpr int kDriftOneIn = 1000;  // Between it and the system's clock, at most.
  timespec uptime{};
  clock_gettime(CLOCK_MONOTONIC, &uptime);
  const absl::Duration elapsed = absl::FromChrono(since_boot);
  return absl::Now() - absl::DurationFromTimespec(uptime) + elapsed + elapsed / kDriftOneIn +
         absl::Seconds(1);
}

// Whether it is the very file that was mapped, and has not been written since the recording. `cp
// -p` sets the time of writing back, so that of any change counts.
bool IsStillThere(const LocalFile& file, const Module& module, const Recording& recording) {
  if (recording.profile.has_only_paths) return recording.end && file.changed <= *recording.end;
  return file.HasInodeOf(module) && (!recording.end || file.changed <= *recording.end);
}

// `cp` over a file keeps its inode.
bool WasOverwrittenMeanwhile(const LocalFile& file, const Module& module,
                             const Recording& recording) {
  constexpr absl::Duration kClockTick = absl::Milliseconds(20);  // Files' times are that coarse.
  if (!recording.end || recording.IsFromHere() != true || !file.HasInodeOf(module)) return false;
  const absl::Time mapped = *recording.last_sample - absl::FromChrono(module.mapped_before_end);
  return file.written > mapped + kClockTick && file.written <= *recording.end;
}

// Whether this file was at the path when perf read the build-id there, though another had run.
bool LentItsId(const LocalFile& file, const fs::path& path, const Module& module,
               const Recording& recording) {
  if (!module.is_id_from_path || module.inode.number == 0 || file.HasInodeOf(module) ||
      !recording.end || file.born > *recording.end) {
    return false;
  }
  // On another machine every inode differs, and that means nothing.
  const auto is_this_file = [&](const Module& other) {
    return other.path == module.path && file.HasInodeOf(other);
  };
  const std::optional<bool> is_from_here = recording.IsFromHere();
  if (is_from_here ? !*is_from_here
                   : std::ranges::none_of(recording.profile.modules, is_this_file)) {
    return false;
  }
  const absl::StatusOr<FileIdentity> identity = Identify(path);
  return identity.ok() && module.id.StandsFor(identity->id);
}

// Why the build-id that perf read from the path is another file's, or nothing.
std::string WhyIdIsBorrowed(const Module& module, const Recording& recording) {
  const std::optional<LocalFile> file = LocalFile::At(module.path);
  if (file && WasOverwrittenMeanwhile(*file, module, recording)) {
    return "it was overwritten during the recording: use perf record --buildid-mmap, or "
           "--binary-file";
  }
  if (file && LentItsId(*file, module.path, module, recording)) {
    return "the file at its path, whose build-id perf took, is not the one that ran: use perf "
           "record --buildid-mmap, --symfs for another mount namespace, or --trust-paths";
  }
  return "";
}

}  // namespace

Recording::Recording(fs::path its_path, const Profile& its_profile)
    : path(std::move(its_path)), profile(its_profile) {
  std::optional<LocalFile> file = LocalFile::At(path == "-" ? "/dev/stdin" : path);
  if (!file) file = LocalFile::At(path / "data");
  if (file) last_sample = end = file->written;
  // A copy or a pipe has lost that time.
  if (profile.last_time.count() == 0 || IsFromHere() != true) return;
  constexpr absl::Duration kLongestFinish = absl::Seconds(5);  // For perf to read the build-ids.
  last_sample = std::min(end.value_or(absl::Now()), LatestTimeOf(profile.last_time));
  end = std::min(end.value_or(absl::Now()), *last_sample + kLongestFinish);
}

std::optional<bool> Recording::IsFromHere() const {
  const auto& [name, release] = profile.host;
  if (name.empty() && release.empty()) return std::nullopt;
  utsname here{};
  uname(&here);
  return (name.empty() || name == here.nodename) && (release.empty() || release == here.release);
}

absl::StatusOr<BinaryFinder> BinaryFinder::For(Session& session, const ProfileOptions& options) {
  BinaryFinder finder(session, options);
  if (!options.symfs.empty()) {
    RETURN_IF_ERROR(CheckIsFolder("--symfs", options.symfs));
    session.AddDebugDir(finder.Locate("/usr/lib/debug"));
  }
  for (const std::string& text : options.binary_files) {
    const size_t equals = LocalFile::At(text) ? std::string::npos : text.find('=');
    const fs::path path = text.substr(equals + 1);
    if (const absl::Status file = Identify(path).status(); !file.ok()) {
      return absl::InvalidArgumentError("--binary-file: " + std::string(file.message()));
    }
    finder.named_.push_back(
        {equals == std::string::npos ? path.filename().native() : text.substr(0, equals), path});
  }
  return finder;
}

fs::path BinaryFinder::Locate(const std::string& path) const {
  return has_other_root() && path.starts_with('/') ? options_->symfs + path : path;
}

const fs::path* BinaryFinder::FileNamedFor(const Module& module) {
  const auto named = std::ranges::find_if(
      named_, [&](const NamedFile& file) { return module.GoesBy(file.binary); });
  if (named == named_.end()) return nullptr;
  named->is_used = true;
  return &named->path;
}

absl::StatusOr<Target> BinaryFinder::Find(const Module& module, const Recording& recording) {
  const fs::path* named = FileNamedFor(module);
  const fs::path path = named != nullptr ? *named : Locate(module.path);
  const bool is_chosen = named != nullptr || has_other_root();  // By the user.
  const bool is_trusted = is_chosen || options_->trust_paths;
  const std::optional<LocalFile> file = LocalFile::At(path);
  const bool is_id_sure = !module.id.empty() && !module.is_id_from_path;
  if (!is_id_sure) {
    const std::string borrowed = WhyIdIsBorrowed(module, recording);
    std::error_code ignored;
    if (!borrowed.empty() && is_chosen && file && !fs::equivalent(path, module.path, ignored)) {
      return session_->FindRecorded({}, path);
    }
    if (!borrowed.empty() && !options_->trust_paths) return absl::NotFoundError(borrowed);
    // The inode is better evidence than an id that perf took from another file at the same path.
    if (file && IsStillThere(*file, module, recording) && (module.id.empty() || is_chosen)) {
      return session_->FindRecorded({}, path);
    }
  }
  if (named != nullptr && !module.id.empty() &&
      !module.id.StandsFor(Identify(path).value_or(FileIdentity()).id)) {
    return absl::NotFoundError(
        fmt::format("{} has another build-id than the recorded one", path.native()));
  }
  if (!module.doubt.empty()) return absl::NotFoundError(module.doubt);
  if (module.id.empty() && !is_trusted) {
    return absl::NotFoundError(
        recording.profile.has_only_paths && file
            ? "no build-id, and the file is newer than the profile: use --trust-paths"
            : "no build-id: use perf record --buildid-mmap, --binary-file or --trust-paths");
  }
  return session_->FindRecorded(module.id, path);
}

void BinaryFinder::WarnOfUnusedFiles() const {
  for (const NamedFile& file : named_) {
    if (file.is_used) continue;
    Warn(
        fmt::format("no sample is in a binary named {}.\n  try: --binary-file NAME={}, with a name "
                    "that --sort binary lists",
                    file.binary, file.path.native()));
  }
}

}  // namespace typesight
