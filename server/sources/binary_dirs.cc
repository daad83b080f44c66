#include "server/sources/binary_dirs.h"

#include <sys/stat.h>

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "core/base/files.h"
#include "core/elf/file_identity.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// After a scan, none starts for this many times as long as it took.
constexpr int kRestAfterScan = 20;

}  // namespace

BinaryDirs::BinaryDirs(Options options, const FileReader& reader)
    : options_(std::move(options)),
      reader_(reader),
      identities_(reader),
      places_{.known_files = std::bind_front(&BinaryDirs::PathsOf, this),
              .debug_dirs = options_.debug_dirs,
              .identify = std::bind_front(&IdentityCache::Identify, &identities_)} {}

void BinaryDirs::Scan(absl::Duration patience, absl::FunctionRef<void(const BuildId&)> on_change) {
  if (!IsScanDue()) return;
  const std::unique_lock lock(scan_mutex_, absl::ToChronoMilliseconds(patience));
  if (!lock || !IsScanDue()) return;
  const absl::Time start = absl::Now();
  SeenFiles found;
  for (const fs::path& root : options_.roots) ScanFolder(root, found);
  // Only the walk is paid for by every scan, and the first one finds nothing cached.
  const absl::Duration walk = next_scan_ == 0 ? absl::ZeroDuration() : absl::Now() - start;
  IdentifyChanged(found);
  for (const BuildId& id : Adopt(std::move(found))) on_change(id);
  next_scan_ = absl::ToUnixMicros(absl::Now() + std::min(walk * kRestAfterScan, absl::Minutes(1)));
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
    if (S_ISREG(about.st_mode)) found[path.native()].stamp = IdentityCache::StampOf(about);
  }
}

void BinaryDirs::IdentifyChanged(SeenFiles& found) {
  for (const auto& [path, file] : seen_) {
    if (!found.contains(path)) identities_.Forget(path);
  }
  std::vector<fs::path> changed;
  for (auto& [path, file] : found) {
    const auto before = seen_.find(path);
    if (before != seen_.end() && before->second.stamp == file.stamp) {
      file = before->second;
    } else {
      changed.emplace_back(path);
    }
  }
  auto path = changed.begin();
  for (const absl::StatusOr<FileIdentity>& identity : identities_.Read(changed)) {
    Seen& file = found[(path++)->native()];
    if (absl::IsUnavailable(identity.status())) file.stamp = 0;  // The next scan tries again.
    if (!identity.ok() || identity->is_dwp || TraitsOf(*identity).contents == 0) continue;
    file.id = identity->id;
    file.is_alt = identity->is_alt;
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

bool BinaryDirs::MayHave(const BuildId& id) {
  bool has_candidate = false;
  SearchPlaces places = places_;
  places.identify = [&](const fs::path&) {
    has_candidate = true;
    return absl::CancelledError();
  };
  FindFiles(id, places);
  return has_candidate;
}

std::optional<SourceFile> BinaryDirs::FileAt(const fs::path& path) {
  if (path.empty()) return std::nullopt;
  const absl::StatusOr<FileIdentity> identity = identities_.Identify(path);
  if (!identity.ok()) return std::nullopt;
  std::error_code ignored;
  return SourceFile{.source = FileSource::kFolder,
                    .traits = TraitsOf(*identity),
                    .size = fs::file_size(path, ignored),
                    .path = path};
}

void BinaryDirs::Offer(const BuildId& id, Inputs& inputs) {
  const BinaryFiles files = FindFiles(id, places_).files;
  for (const fs::path& path : {files.executable, files.debug, files.symbols, files.dwp}) {
    if (const std::optional<SourceFile> file = FileAt(path)) inputs.Offer(*file);
  }
}

std::optional<SourceFile> BinaryDirs::AltFor(const BuildId& id, const SourceFile& debug) {
  // Only the operator's own files are trusted to name a path.
  if (debug.source == FileSource::kFolder) return FileAt(FindFiles(id, places_).files.alt);
  const std::vector<fs::path> paths = PathsOf(debug.traits.alt_id);
  return paths.empty() ? std::nullopt : FileAt(paths.front());
}

absl::Status BinaryDirs::CheckConflict(const BuildId& id) {
  std::unique_lock lock(mutex_);
  auto build = builds_.find(id);
  if (build == builds_.end() || build->second.paths.size() < 2) return absl::OkStatus();
  if (build->second.conflict) return *build->second.conflict;
  const std::vector<fs::path> paths = build->second.paths;
  lock.unlock();
  absl::Status conflict = reader_.CheckSameCode(paths);
  if (absl::IsUnavailable(conflict)) return conflict;
  lock.lock();
  build = builds_.find(id);
  if (build != builds_.end() && build->second.paths == paths) build->second.conflict = conflict;
  return conflict;
}

}  // namespace typesight
