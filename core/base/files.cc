#include "core/base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/base/status_macros.h"

namespace typesight {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kScratchPrefix = "scratch-";

absl::StatusOr<FileDescriptor> LockFolder(const fs::path& folder) {
  ASSIGN_OR_RETURN(FileDescriptor lock, OpenFile(folder, O_RDONLY | O_DIRECTORY));
  // Whoever held the lock before may have removed the folder.
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 || access(folder.c_str(), F_OK) != 0) {
    return FileError("lock", folder);
  }
  return lock;
}

}  // namespace

absl::Status FileError(std::string_view action, const fs::path& path, std::error_code cause) {
  const bool is_full = cause.value() == ENOSPC || cause.value() == EDQUOT || cause.value() == EFBIG;
  return {is_full ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kUnavailable,
          fmt::format("cannot {} {}: {}", action, path.string(), cause.message())};
}

absl::StatusOr<FileDescriptor> OpenFile(const fs::path& path, int flags) {
  const int number = open(path.c_str(), flags | O_CLOEXEC, 0666);
  if (number < 0) return FileError("open", path);
  return FileDescriptor(number);
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor, bytes.data(), bytes.size()));
    if (written < 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

absl::StatusOr<std::vector<fs::directory_entry>> ListFolder(const fs::path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; next != end; next.increment(error)) {
    entries.push_back(*next);
  }
  if (error && error != std::errc::no_such_file_or_directory) {
    return FileError("list", folder, error);
  }
  return entries;
}

absl::Status MoveInto(const fs::path& from, const fs::path& to) {
  std::error_code error;
  // A folder is removed when it falls empty, which may happen between these two steps.
  for (int attempt = 0; attempt < 3; ++attempt) {
    fs::create_directories(to.parent_path(), error);
    if (!error) fs::rename(from, to, error);
    if (error != std::errc::no_such_file_or_directory) break;
  }
  return error ? FileError("create", to, error) : absl::OkStatus();
}

absl::StatusOr<ScratchDir> ScratchDir::Under(const fs::path& parent) {
  std::error_code error;
  fs::create_directories(parent, error);
  if (error) return FileError("create", parent, error);
  // Another process may sweep the folder away before it is locked.
  for (int attempt = 0;; ++attempt) {
    std::string path = parent / fmt::format("{}XXXXXX", kScratchPrefix);
    if (mkdtemp(path.data()) == nullptr) return FileError("write in", parent);
    absl::StatusOr<FileDescriptor> lock = LockFolder(path);
    if (lock.ok()) return ScratchDir(path, *std::move(lock));
    if (attempt == 2) return lock.status();
  }
}

void ScratchDir::Sweep(const fs::path& parent) {
  const auto entries = ListFolder(parent);
  if (!entries.ok()) return;
  for (const fs::path& path : *entries) {
    if (!path.filename().string().starts_with(kScratchPrefix)) continue;
    if (absl::StatusOr<FileDescriptor> lock = LockFolder(path); lock.ok()) {
      const ScratchDir abandoned(path, *std::move(lock));
    }
  }
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  if (lock_.get() >= 0) fs::remove_all(path_, ignored);
}

}  // namespace typesight
