#include "core/base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>

#include "absl/functional/function_ref.h"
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

// Makes the folders of `path`, and then calls `place`.
std::error_code PlaceAt(const fs::path& path, absl::FunctionRef<void(std::error_code&)> place) {
  std::error_code error;
  // A folder is removed when it falls empty, which may happen between these two steps.
  for (int attempt = 0; attempt < 3; ++attempt) {
    fs::create_directories(path.parent_path(), error);
    if (!error) place(error);
    if (error != std::errc::no_such_file_or_directory) break;
  }
  return error;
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

absl::StatusOr<std::string> ReadFile(const fs::path& path) {
  ASSIGN_OR_RETURN(const FileDescriptor file, OpenFile(path, O_RDONLY));
  constexpr size_t kLargest = 64 << 20;  // Far beyond any file of settings or keys.
  std::string text;
  for (std::array<char, 4096> part; text.size() <= kLargest;) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), part.data(), part.size()));
    if (size < 0) return FileError("read", path);
    if (size == 0) return text;
    text.append(part.data(), size);
  }
  return FileError("read", path, std::make_error_code(std::errc::file_too_large));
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
  const std::error_code error =
      PlaceAt(to, [&](std::error_code& cause) { fs::rename(from, to, cause); });
  return error ? FileError("create", to, error) : absl::OkStatus();
}

absl::StatusOr<FileDescriptor> CreateNewFile(const fs::path& path) {
  int number = -1;
  const std::error_code error = PlaceAt(path, [&](std::error_code& cause) {
    number = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (number < 0) cause.assign(errno, std::generic_category());
  });
  if (error == std::errc::file_exists) return absl::AlreadyExistsError(path.native() + " exists");
  if (error) return FileError("create", path, error);
  return FileDescriptor(number);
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
