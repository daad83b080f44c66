// Fetches files from debuginfod servers. libdebuginfod takes its settings from the environment and
// cannot be interrupted while a server stalls, so each fetch is for a process of its own.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/build_id.h"

namespace typesight {

enum class DebuginfodFile { kDebug, kExecutable };

struct DebuginfodOptions {
  std::vector<std::string> urls;
  int stall_seconds = 30;
  uint64_t max_file_bytes = 0;
};

// The environment for a process that fetches into `folder`, as NAME=VALUE.
std::vector<std::string> DebuginfodEnvironment(const DebuginfodOptions& options,
                                               const std::filesystem::path& folder);

// Returns where the file now is. Fails with NOT_FOUND if every server says that it has no such
// file, and otherwise with UNAVAILABLE or RESOURCE_EXHAUSTED.
absl::StatusOr<std::string> FetchFromDebuginfod(const BuildId& id, DebuginfodFile kind);

}  // namespace typesight
