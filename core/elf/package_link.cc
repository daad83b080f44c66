#include "core/elf/package_link.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace typesight {

absl::StatusOr<std::unique_ptr<PackageLink>> PackageLink::Make(const std::filesystem::path& dwp,
                                                               const ElfFile& debug) {
  const auto failure = [&] {
    return absl::ErrnoToStatus(errno,
                               "cannot link to " + dwp.native() + " from a temporary folder");
  };
  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "typesight-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return failure();
  auto link = std::make_unique<PackageLink>();
  link->folder_ = folder;
  const std::string stand_in = link->folder_ / "program";
  const FileDescriptor file(open(stand_in.c_str(), O_CREAT | O_RDONLY | O_CLOEXEC, 0600));
  if (file.get() < 0 ||
      symlink(std::filesystem::absolute(dwp, ignored).c_str(), (stand_in + ".dwp").c_str()) != 0 ||
      dup3(file.get(), debug.descriptor(), O_CLOEXEC) < 0) {
    return failure();
  }
  return link;
}

PackageLink::~PackageLink() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace typesight
