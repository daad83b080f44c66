#include "server/sources/identity_cache.h"

#include <algorithm>
#include <optional>

#include "core/base/hash.h"

namespace typesight {
namespace {

// Empty unless it is a regular file.
std::optional<uint64_t> StampAt(const std::filesystem::path& path) {
  struct stat file = {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  return IdentityCache::StampOf(file);
}

}  // namespace

uint64_t IdentityCache::StampOf(const struct stat& file) {
  return HashNumbers(file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

absl::StatusOr<FileIdentity> IdentityCache::Identify(const std::filesystem::path& file) {
  const std::optional<uint64_t> stamp = StampAt(file);
  if (!stamp) return absl::NotFoundError(file.native() + " is not a file");
  std::unique_lock lock(mutex_);
  const auto known = known_.find(file.native());
  if (known != known_.end() && known->second.stamp == stamp) return known->second.identity;
  lock.unlock();
  return Read({&file, 1}).front();
}

std::vector<absl::StatusOr<FileIdentity>> IdentityCache::Read(
    std::span<const std::filesystem::path> files) {
  // Taken first, so that a file that changes while it is read is read again.
  std::vector<std::optional<uint64_t>> stamps(files.size());
  std::ranges::transform(files, stamps.begin(), StampAt);
  std::vector<absl::StatusOr<FileIdentity>> identities = reader_.Identify(files);
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < files.size(); ++i) {
    if (!stamps[i] || absl::IsUnavailable(identities[i].status())) continue;
    known_[files[i].native()] = {*stamps[i], identities[i]};
  }
  return identities;
}

void IdentityCache::Forget(const std::filesystem::path& file) {
  const std::lock_guard lock(mutex_);
  known_.erase(file.native());
}

}  // namespace typesight
