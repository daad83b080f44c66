#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <mutex>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/sources/file_reader.h"

namespace typesight {

// Has each version of a file identified once, since that takes a process. Thread-safe.
class IdentityCache {
 public:
  explicit IdentityCache(const FileReader& reader) : reader_(reader) {}

  // Changes when the file does.
  static uint64_t StampOf(const struct stat& file);

  absl::StatusOr<FileIdentity> Identify(const std::filesystem::path& file);

  // Identifies them together, whether or not they are known.
  std::vector<absl::StatusOr<FileIdentity>> Read(std::span<const std::filesystem::path> files);

  void Forget(const std::filesystem::path& file);

 private:
  struct Known {
    uint64_t stamp = 0;
    absl::StatusOr<FileIdentity> identity;
  };

  const FileReader& reader_;
  std::mutex mutex_;
  absl::flat_hash_map<std::string, Known> known_;
};

}  // namespace typesight
