// Fetches from the servers in DEBUGINFOD_URLS, into the cache that gdb and perf use too.
#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "core/base/build_id.h"

namespace typesight {

bool HasDebuginfodServers();

absl::StatusOr<std::filesystem::path> FetchExecutable(const BuildId& id);
absl::StatusOr<std::filesystem::path> FetchDebugFile(const BuildId& id);

}  // namespace typesight
