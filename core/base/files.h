// Work on files that must survive a crash.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/file_descriptor.h"

namespace typesight {

// "cannot ACTION PATH: CAUSE", as RESOURCE_EXHAUSTED for a full disk and otherwise UNAVAILABLE.
absl::Status FileError(std::string_view action, const std::filesystem::path& path,
                       std::error_code cause = {errno, std::generic_category()});

absl::StatusOr<FileDescriptor> OpenFile(const std::filesystem::path& path, int flags);

// All of a file, which is not mapped because someone else may be writing it.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

// Writes all of the bytes, or returns false with errno set.
bool WriteAll(int descriptor, std::string_view bytes);

// What a folder holds, in no order. One that does not exist is empty.
absl::StatusOr<std::vector<std::filesystem::directory_entry>> ListFolder(
    const std::filesystem::path& folder);

// Renames a file within one file system, making the folders that it needs.
absl::Status MoveInto(const std::filesystem::path& from, const std::filesystem::path& to);

// Makes a file and the folders that it needs, or fails with ALREADY_EXISTS.
absl::StatusOr<FileDescriptor> CreateNewFile(const std::filesystem::path& path);

// A private folder for files in the making, removed with this object. It is locked meanwhile, so
// that what a killed process left can be told from what a live one uses.
class ScratchDir {
 public:
  static absl::StatusOr<ScratchDir> Under(const std::filesystem::path& parent);

  // Removes the scratch folders under `parent` that nobody holds.
  static void Sweep(const std::filesystem::path& parent);

  ScratchDir(ScratchDir&&) = default;
  ~ScratchDir();

  const std::filesystem::path& path() const { return path_; }

 private:
  ScratchDir(std::filesystem::path path, FileDescriptor lock)
      : path_(std::move(path)), lock_(std::move(lock)) {}

  std::filesystem::path path_;
  FileDescriptor lock_;
};

}  // namespace typesight
