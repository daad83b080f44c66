#include "core/base/file_descriptor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace typesight {

FileDescriptor::~FileDescriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::StatusOr<FileDescriptor> FileDescriptor::OpenToRead(const std::filesystem::path& path) {
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat about = {};
  if (file.get() < 0 || fstat(file.get(), &about) != 0) {
    return absl::ErrnoToStatus(errno, path.native());
  }
  if (!S_ISREG(about.st_mode)) {
    return absl::InvalidArgumentError(path.native() + " is not a regular file");
  }
  return file;
}

}  // namespace typesight
