#include "server/sources/binary_dirs.h"

#include <sys/stat.h>

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "core/base/files.h"
#include "core/base/hash.h"
#include "core/elf/file_identity.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// After a scan, none starts for this many times as long as it took.
constexpr int kRestAfterScan = 20;

std::optional<SourceFile> FileInFolder(const fs::path& path) {
  if (path.empty()) return std::nullopt;
  const absl::StatusOr<FileIdentity> identity = Identify(path);
  if (!identity.ok()) return std::nullopt;
  std::error_code ignored;
  return SourceFile{.source = FileSource::kFolder,
                    .traits = TraitsOf(*identity),
                    .size = fs::file_size(path, ignored),
                    .path = path};
}

}  // namespace

BinaryDirs::BinaryDirs(Options options)
    : options_(std::move(options)),
      places_{.known_files = [this](const BuildId& id) { return PathsOf(id); },
              .debug_dirs = options_.debug_dirs} {}

std::vector<BuildId> BinaryDirs::Scan() {
  const std::unique_lock lock(scan_mutex_, std::try_to_lock);
  const absl::Time start = absl::Now();
  if (!lock || start < next_scan_) return {};
  const bool is_first = next_scan_ == absl::InfinitePast();
  SeenFiles found;
  for (const fs::path& root : options_.roots) ScanFolder(root, found);
  std::vector<BuildId> changed = Adopt(std::move(found));
  // The first scan reads every file, and so says little of what the next will cost.
  const absl::Time end = absl::Now();
  next_scan_ = is_first ? end : end + std::min((end - start) * kRestAfterScan, absl::Minutes(1));
  return changed;
}

// Follows links to files, but not to folders, which may form cycles.
void BinaryDirs::ScanFolder(const fs::path& folder, SeenFiles& found) const {
  const auto entries = ListFolder(folder);
  if (!entries.ok()) return;
  for (const fs::directory_entry& entry : *entries) {
    const fs::path& path = entry.path();
    struct stat about = {};
    if (stat(path.c_str(), &about) != 0) continue;
    std::error_code ignored;
    if (S_ISDIR(about.st_mode) && !entry.is_symlink(ignored) &&
        std::ranges::count(options_.excluded, path) == 0) {
      ScanFolder(path, found);
    }
    if (!S_ISREG(about.st_mode)) continue;

    Seen& file = found[path.native()];
    file.stamp =
        HashNumbers(about.st_ino, about.st_size, about.st_ctim.tv_sec, about.st_ctim.tv_nsec);
    if (const auto before = seen_.find(path.native());
        before != seen_.end() && before->second.stamp == file.stamp) {
      file = before->second;
    } else if (const auto identity = Identify(path); identity.ok() && !identity->is_dwp) {
      file.id = TraitsOf(*identity).contents != 0 ? identity->id : BuildId();
      file.is_alt = identity->is_alt;
    }
  }
}

std::vector<BuildId> BinaryDirs::Adopt(SeenFiles found) {
  absl::flat_hash_set<BuildId> changed;
  const auto note_unmatched = [&](const SeenFiles& files, const SeenFiles& others) {
    for (const auto& [path, file] : files) {
      if (file.id.empty()) continue;
      const auto other = others.find(path);
      if (other == others.end() || other->second.stamp != file.stamp) changed.insert(file.id);
    }
  };
  note_unmatched(found, seen_);
  note_unmatched(seen_, found);
  seen_ = std::move(found);
  if (changed.empty()) return {};

  const std::lock_guard lock(mutex_);
  for (const BuildId& id : changed) builds_.erase(id);
  for (const auto& [path, file] : seen_) {
    if (!changed.contains(file.id)) continue;
    Build& build = builds_[file.id];
    build.paths.insert(std::ranges::lower_bound(build.paths, fs::path(path)), path);
    build.is_alt = file.is_alt;
  }
  return {changed.begin(), changed.end()};
}

std::vector<BuildId> BinaryDirs::Ids() {
  const std::lock_guard lock(mutex_);
  std::vector<BuildId> ids;
  for (const auto& [id, build] : builds_) {
    if (!build.is_alt) ids.push_back(id);
  }
  return ids;
}

std::vector<fs::path> BinaryDirs::PathsOf(const BuildId& id) {
  const std::lock_guard lock(mutex_);
  const auto found = builds_.find(id);
  return found == builds_.end() ? std::vector<fs::path>() : found->second.paths;
}

void BinaryDirs::Offer(const BuildId& id, Inputs& inputs) {
  const BinaryFiles files = FindFiles(id, places_).files;
  for (const fs::path& path : {files.executable, files.debug, files.symbols, files.dwp}) {
    if (const std::optional<SourceFile> file = FileInFolder(path)) inputs.Offer(*file);
  }
}

std::optional<SourceFile> BinaryDirs::AltFor(const BuildId& id, const SourceFile& debug) {
  // Only the operator's own files are trusted to name a path.
  if (debug.source == FileSource::kFolder) return FileInFolder(FindFiles(id, places_).files.alt);
  const std::vector<fs::path> paths = PathsOf(debug.traits.alt_id);
  return paths.empty() ? std::nullopt : FileInFolder(paths.front());
}

absl::Status BinaryDirs::CheckConflict(const BuildId& id) {
  std::unique_lock lock(mutex_);
  auto build = builds_.find(id);
  if (build == builds_.end() || build->second.paths.size() < 2) return absl::OkStatus();
  if (build->second.conflict) return *build->second.conflict;
  const std::vector<fs::path> paths = build->second.paths;
  lock.unlock();
  absl::Status conflict = CheckSameCode(paths);
  lock.lock();
  build = builds_.find(id);
  if (build != builds_.end() && build->second.paths == paths) build->second.conflict = conflict;
  return conflict;
}

}  // namespace typesight
