#pragma once

#include <filesystem>
#include <utility>
#include <vector>

#include "core/base/build_id.h"
#include "core/elf/binary_files.h"

namespace typesight {

// Where the files were that have been indexed, so that a later report finds them by their build-id.
// It is a folder of symbolic links in the cache, and only a hint: whoever follows one checks the
// id.
class KnownFiles {
 public:
  explicit KnownFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Does nothing if the cache cannot be written.
  void Remember(const FoundFiles& found) const;

  std::vector<std::filesystem::path> Of(const BuildId& id) const;

  // Whether any had DWARF, though it may be gone by now.
  bool HadDwarf(const BuildId& id) const;

  // The whole id, if `id` is what perf kept of a longer one. Otherwise `id`.
  BuildId Complete(const BuildId& id) const;

 private:
  std::filesystem::path FolderOf(const BuildId& id) const;
  std::filesystem::path LinkFor(const BuildId& id, const char* ending) const;

  std::filesystem::path folder_;
};

}  // namespace typesight
