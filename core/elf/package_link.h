#pragma once

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "core/elf/elf_file.h"

namespace typesight {

// libdw cannot be handed a dwp: it asks the debug file's descriptor for its path and adds ".dwp".
// So this points that descriptor at a stand-in, in a temporary folder with a link to the package.
class PackageLink {
 public:
  // The link must outlive all use of `debug` by libdw.
  static absl::StatusOr<std::unique_ptr<PackageLink>> Make(const std::filesystem::path& dwp,
                                                           const ElfFile& debug);

  ~PackageLink();

 private:
  std::filesystem::path folder_;
};

}  // namespace typesight
