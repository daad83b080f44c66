#include "server/service/catalog/index_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/time/time.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace fs = std::filesystem;
namespace {

// The last use is kept as the access time, which is set here whatever the mount's options.
void MarkUsed(const fs::path& path) {
  const std::array<timespec, 2> times = {{{.tv_nsec = UTIME_NOW}, {.tv_nsec = UTIME_OMIT}}};
  utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

std::vector<fs::directory_entry> EntriesOf(const fs::path& folder) {
  return ListFolder(folder).value_or(std::vector<fs::directory_entry>());
}

}  // namespace

IndexCache::IndexCache(const fs::path& cache_dir, uint64_t budget, OnEviction on_eviction)
    : indexes_dir_(cache_dir / "indexes"),
      scratch_dir_(cache_dir / "tmp"),
      budget_(budget),
      on_eviction_(std::move(on_eviction)) {
  ScratchDir::Sweep(scratch_dir_);
}

fs::path IndexCache::PathOf(const BuildId& id, const IndexName& name) const {
  return indexes_dir_ / id.Key() / name.ToString();
}

std::vector<BuildId> IndexCache::Ids() const {
  std::vector<BuildId> ids;
  for (const fs::path& folder : EntriesOf(indexes_dir_)) {
    if (auto id = BuildId::FromHex(folder.filename().string())) ids.push_back(*std::move(id));
  }
  return ids;
}

std::vector<IndexCache::File> IndexCache::FilesOf(const BuildId& id) const {
  std::vector<File> files;
  for (const fs::path& path : EntriesOf(indexes_dir_ / id.Key())) {
    const std::optional<IndexName> name = IndexName::Parse(path.filename().string());
    struct stat status = {};
    if (!name || stat(path.c_str(), &status) != 0) continue;
    files.push_back({.name = *name,
                     .size = static_cast<uint64_t>(status.st_size),
                     .last_use = absl::ToUnixNanos(absl::TimeFromTimespec(status.st_atim))});
  }
  std::ranges::sort(files, std::greater(),
                    [](const File& file) { return std::pair(file.name.contents, file.last_use); });
  return files;
}

IndexPtr IndexCache::Open(const BuildId& id, const IndexPtr& current,
                          absl::FunctionRef<bool(const IndexName&)> wanted) {
  if (current && wanted(current->name()) && !current->CouldBeFuller()) {
    MarkUsed(PathOf(id, current->name()));
    return current;
  }
  for (const File& file : FilesOf(id)) {
    if (!wanted(file.name)) continue;
    const fs::path path = PathOf(id, file.name);
    absl::StatusOr<IndexPtr> index = LoadedIndex::Open(path, file.name);
    if (index.ok() && !(*index)->CouldBeFuller()) {
      MarkUsed(path);
      return *std::move(index);
    }
    if (absl::IsDataLoss(index.status())) Remove(id, file.name);
  }
  return nullptr;
}

absl::StatusOr<ScratchDir> IndexCache::NewScratch() { return ScratchDir::Under(scratch_dir_); }

absl::StatusOr<IndexPtr> IndexCache::Add(const BuildId& id, const IndexName& name,
                                         const fs::path& file) {
  std::error_code error;
  const uint64_t size = fs::file_size(file, error);
  if (error) return FileError("read", file, error);

  // Room is made first, so that an index larger than the budget is still served.
  const std::lock_guard lock(mutex_);
  if (!bytes_ || *bytes_ + size > budget_) EvictTo(budget_ - std::min(size, budget_));
  const fs::path path = PathOf(id, name);
  RETURN_IF_ERROR(MoveInto(file, path));
  MarkUsed(path);
  absl::StatusOr<IndexPtr> index = LoadedIndex::Open(path, name);
  if (index.ok()) {
    *bytes_ += size;
    vain_evictions_ = 0;
  } else {
    Remove(id, name);
  }
  return index;
}

bool IndexCache::RemoveIf(const BuildId& id, absl::FunctionRef<bool(const IndexName&)> unwanted) {
  bool found = false;
  for (const File& file : FilesOf(id)) {
    if (!unwanted(file.name)) continue;
    Remove(id, file.name);
    found = true;
    const std::lock_guard lock(mutex_);
    if (bytes_) *bytes_ -= std::min(*bytes_, file.size);
  }
  return found;
}

void IndexCache::MakeRoom() {
  const uint64_t limit = bytes() / 4 * 3;
  const std::lock_guard lock(mutex_);
  if (++vain_evictions_ <= 2) EvictTo(limit);
}

uint64_t IndexCache::RoomNeededBeside(const fs::path& folder, uint64_t bytes_there) {
  struct stat ours = {};
  struct stat theirs = {};
  if (stat(scratch_dir_.c_str(), &ours) != 0 || stat(folder.c_str(), &theirs) != 0 ||
      ours.st_dev != theirs.st_dev) {
    return 0;
  }
  std::error_code unknown;
  const uint64_t used = bytes();
  const uint64_t shared = fs::space(folder, unknown).available + used + bytes_there;
  // An index is built before room is made for it, hence the eighth more.
  const uint64_t room = std::min(budget_ + budget_ / 8, shared / 2);
  return room - std::min(room, used);
}

uint64_t IndexCache::bytes() {
  const std::lock_guard lock(mutex_);
  if (!bytes_) EvictTo(budget_);
  return *bytes_;
}

void IndexCache::Remove(const BuildId& id, const IndexName& name) const {
  const fs::path path = PathOf(id, name);
  unlink(path.c_str());
  rmdir(path.parent_path().c_str());
}

void IndexCache::EvictTo(uint64_t limit) {
  std::vector<std::pair<BuildId, File>> files;
  uint64_t total = 0;
  for (const BuildId& id : Ids()) {
    for (const File& file : FilesOf(id)) {
      files.emplace_back(id, file);
      total += file.size;
    }
  }
  // The slack saves measuring the cache again for the very next index.
  if (total > limit) limit -= limit / 16;
  std::ranges::sort(files, std::less(), [](const auto& entry) { return entry.second.last_use; });
  for (const auto& [id, file] : files) {
    if (total <= limit) break;
    Remove(id, file.name);
    if (on_eviction_) on_eviction_(id, file.name);
    total -= file.size;
  }
  bytes_ = total;
}

}  // namespace typesight
