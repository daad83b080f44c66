#pragma once

#include <filesystem>
#include <utility>

#include "absl/status/statusor.h"

namespace typesight {

// Owns an open file.
class FileDescriptor {
 public:
  explicit FileDescriptor(int descriptor = -1) : descriptor_(descriptor) {}
  FileDescriptor(FileDescriptor&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~FileDescriptor();

  // Refuses anything but a regular file, without blocking on it. Errors name the path.
  static absl::StatusOr<FileDescriptor> OpenToRead(const std::filesystem::path& path);

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace typesight
