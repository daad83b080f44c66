#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/base/build_id.h"
#include "server/files.h"

namespace typesight {

// Fetches files from debuginfod servers. Thread-safe.
class Debuginfod {
 public:
  enum class Kind { kDebugFile, kExecutable };

  struct Options {
    std::vector<std::string> urls;
    int stall_seconds = 30;
    uint64_t max_file_bytes = 0;
  };

  // libdebuginfod takes its settings from the environment, so a process makes only one of these,
  // before it has threads. Downloads pass through `cache`.
  Debuginfod(const Options& options, ScratchDir cache);

  // `destination` is on the file system of the cache. Fails with NOT_FOUND if every server says
  // that it has no such file, and otherwise with UNAVAILABLE or RESOURCE_EXHAUSTED.
  absl::Status Fetch(const BuildId& id, Kind kind, const std::filesystem::path& destination,
                     std::stop_token stop) const;

 private:
  ScratchDir cache_;
};

}  // namespace typesight
