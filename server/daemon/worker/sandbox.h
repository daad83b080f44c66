#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "absl/status/status.h"

namespace typesight {

struct SandboxRules {
  uint64_t memory = 0;
  std::filesystem::path writable;  // A folder, or empty.
  // With `reads_anything` false, the only other files that can be opened.
  std::vector<std::filesystem::path> readable;
  bool reads_anything = false;
};

// Whether this kernel can limit the files that a process opens. That takes Landlock, in Linux 5.13.
bool CanConfineFiles();

// Puts queries before this process, for the CPU and when the kernel must kill for memory. Brief
// work gives way less, so that a busy daemon still indexes a small upload within seconds.
void GiveWayToQueries(bool is_brief);

// Takes from this process, for good, the network, other processes and programs, and if
// CanConfineFiles the file system. It needs no privilege, and must
// be called while there is one thread.
absl::Status EnterSandbox(const SandboxRules& rules);

}  // namespace typesight
