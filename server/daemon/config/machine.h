#pragma once

#include <cstdint>
#include <filesystem>

#include "absl/base/config.h"

namespace typesight {

#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
inline constexpr bool kCanMeasureMemory = false;  // Their shadow memory would count.
#else
inline constexpr bool kCanMeasureMemory = true;
#endif

// What this process has in memory, in bytes.
struct ResidentMemory {
  uint64_t all = 0;
  uint64_t own = 0;  // Without the pages of files, which the kernel can drop.

  static ResidentMemory Now();
};

// What this process may use.
struct Machine {
  uint64_t memory = 0;
  int cores = 1;

  // The hardware, within the limits of this process's cgroup.
  static Machine This();

  // Lowers the figures to the limits of a cgroup, version 1 or 2, and of those above it.
  // `membership` is a file like /proc/self/cgroup, and `mount` a folder like /sys/fs/cgroup.
  void LimitToCgroup(const std::filesystem::path& membership, const std::filesystem::path& mount);
};

}  // namespace typesight
