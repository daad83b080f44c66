#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "core/base/build_id.h"
#include "core/elf/binary_files.h"
#include "server/sources/inputs.h"

namespace typesight {

// The ELF files in the operator's folders, by build-id. It polls, because file systems that are
// shared between machines send no notifications. Thread-safe.
class BinaryDirs {
 public:
  struct Options {
    std::vector<std::filesystem::path> roots;
    std::vector<std::filesystem::path> excluded;  // Folders inside them that are the daemon's own.
    std::vector<std::filesystem::path> debug_dirs;  // Looked in by id, and never scanned.
  };

  explicit BinaryDirs(Options options);

  // Scans, unless that would take more than a small share of the time. Returns the ids of the files
  // that came, changed or went.
  std::vector<BuildId> Scan();

  // Without those of alt files.
  std::vector<BuildId> Ids();

  // Offers the files of `id`, apart from its alt file.
  void Offer(const BuildId& id, Inputs& inputs);

  // The alt file that `debug` needs.
  std::optional<SourceFile> AltFor(const BuildId& id, const SourceFile& debug);

  // Fails if two of the files of `id` have different code.
  absl::Status CheckConflict(const BuildId& id);

 private:
  struct Seen {
    uint64_t stamp = 0;  // Changes when the file does.
    BuildId id;          // Empty unless the file is of use.
    bool is_alt = false;
  };
  using SeenFiles = absl::flat_hash_map<std::string, Seen>;

  struct Build {
    std::vector<std::filesystem::path> paths;  // Sorted.
    bool is_alt = false;
    std::optional<absl::Status> conflict;  // Once it has been looked for.
  };

  void ScanFolder(const std::filesystem::path& folder, SeenFiles& found) const;
  std::vector<BuildId> Adopt(SeenFiles found);
  std::vector<std::filesystem::path> PathsOf(const BuildId& id);

  const Options options_;
  const SearchPlaces places_;

  std::mutex scan_mutex_;  // Guards the next two, and is taken before `mutex_`.
  SeenFiles seen_;
  absl::Time next_scan_ = absl::InfinitePast();

  std::mutex mutex_;
  absl::flat_hash_map<BuildId, Build> builds_;
};

}  // namespace typesight
