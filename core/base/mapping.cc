#include "core/base/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "core/base/file_descriptor.h"
#include "core/base/status_macros.h"

namespace typesight {

void Mapping::Unmap::operator()(uint8_t* start) const { munmap(start, size); }

absl::StatusOr<Mapping> Mapping::Map(size_t size, int protection, int flags, int descriptor) {
  Mapping mapping;
  if (size == 0) return mapping;
  void* start = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (start == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot map memory");
  mapping.start_ = {static_cast<uint8_t*>(start), Unmap{size}};
  return mapping;
}

absl::StatusOr<Mapping> Mapping::OfFile(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const FileDescriptor file, FileDescriptor::OpenToRead(path));
  return Map(lseek(file.get(), 0, SEEK_END), PROT_READ, MAP_PRIVATE, file.get());
}

absl::StatusOr<Mapping> Mapping::Anonymous(size_t size) {
  ASSIGN_OR_RETURN(Mapping mapping,
                   Map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
  madvise(mapping.bytes().data(), size, MADV_HUGEPAGE);  // Page faults cost as much as inflating.
  return mapping;
}

}  // namespace typesight
