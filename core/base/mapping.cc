#include "core/base/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>

#include "core/base/file_descriptor.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

// The files that are mapped. The handler of SIGBUS may take the lock, because the signal comes from
// reading a mapping, which no thread does while it holds the lock.
struct MappedFiles {
  struct File {
    uint8_t* start;
    std::atomic<bool>* has_lost_pages;
  };

  static MappedFiles& Get() {
    static auto* const files = new MappedFiles;  // Never destroyed, as mappings may be static.
    return *files;
  }

  std::mutex mutex;
  std::map<uint8_t*, File> by_end;
};

void OnLostPage(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  auto* const address = static_cast<uint8_t*>(fault->si_addr);
  MappedFiles& files = MappedFiles::Get();
  const std::lock_guard lock(files.mutex);
  const auto found = files.by_end.upper_bound(address);
  if (found != files.by_end.end() && found->second.start <= address) {
    const auto& [end, file] = *found;
    *file.has_lost_pages = true;
    uint8_t* const page = address - (address - file.start) % getpagesize();
    constexpr int kFlags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
    if (mmap(page, end - page, PROT_READ, kFlags, -1, 0) != MAP_FAILED) return;
  }
  std::signal(SIGBUS, SIG_DFL);  // The instruction runs again, and ends the process.
}

}  // namespace

void Mapping::SurviveLostPages() {
  struct sigaction action = {};
  action.sa_sigaction = OnLostPage;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

bool Mapping::HasLostPages() const {
  const std::unique_ptr<std::atomic<bool>>& flag = start_.get_deleter().has_lost_pages;
  return flag && *flag;
}

void Mapping::Unmap::operator()(uint8_t* start) const {
  if (has_lost_pages) {
    const std::lock_guard lock(MappedFiles::Get().mutex);
    MappedFiles::Get().by_end.erase(start + size);
  }
  munmap(start, size);
}

absl::StatusOr<Mapping> Mapping::Map(size_t size, int protection, int flags, int descriptor) {
  Mapping mapping;
  if (size == 0) return mapping;
  void* start = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (start == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot map memory");
  mapping.start_ = {static_cast<uint8_t*>(start), Unmap{size}};
  if ((flags & MAP_ANONYMOUS) != 0) return mapping;
  auto& flag = mapping.start_.get_deleter().has_lost_pages;
  flag = std::make_unique<std::atomic<bool>>();
  const std::lock_guard lock(MappedFiles::Get().mutex);
  MappedFiles::Get().by_end[mapping.start_.get() + size] = {mapping.start_.get(), flag.get()};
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
