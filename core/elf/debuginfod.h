// Fetches files from debuginfod servers. libdebuginfod takes the servers and all other settings
// from the environment, and cannot be interrupted while a server stalls.
#pragma once

#include <filesystem>
#include <functional>

#include "absl/status/statusor.h"
#include "core/base/build_id.h"

namespace typesight {

enum class DebuginfodFile { kDebug, kExecutable };

bool HasDebuginfodServers();

// Returns where the file now is, in the cache that gdb and perf use too. Fails with NOT_FOUND if
// every server says that it has no such file, and otherwise with UNAVAILABLE or RESOURCE_EXHAUSTED.
absl::StatusOr<std::filesystem::path> FetchFromDebuginfod(
    const BuildId& id, DebuginfodFile kind, std::function<void(double done)> progress = {});

}  // namespace typesight
