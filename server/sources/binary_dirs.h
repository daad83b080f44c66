#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "core/base/build_id.h"
#include "core/elf/binary_files.h"
#include "server/sources/identity_cache.h"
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

  BinaryDirs(Options options, const FileReader& reader);

  // Scans, unless that would take more than a small share of the time. Tells `on_change` the ids
  // of the files that came, changed or went. If a scan is under way, waits up to `patience` for it.
  void Scan(absl::Duration patience, absl::FunctionRef<void(const BuildId&)> on_change);

  // Whether Scan would do anything.
  bool IsScanDue() const {
    return !options_.roots.empty() && absl::ToUnixMicros(absl::Now()) >= next_scan_;
  }

  // Whether a file may be of this build. It reads none.
  bool MayHave(const BuildId& id);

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
  void IdentifyChanged(SeenFiles& found);
  std::optional<SourceFile> FileAt(const std::filesystem::path& path);
  std::vector<BuildId> Adopt(SeenFiles found);
  std::vector<std::filesystem::path> PathsOf(const BuildId& id);

  const Options options_;
  const FileReader& reader_;
  IdentityCache identities_;
  const SearchPlaces places_;

  std::timed_mutex scan_mutex_;  // Is held to change the next two, and is taken before `mutex_`.
  SeenFiles seen_;
  std::atomic<int64_t> next_scan_ = 0;  // In microseconds since 1970.

  std::mutex mutex_;
  absl::flat_hash_map<BuildId, Build> builds_;
};

}  // namespace typesight
