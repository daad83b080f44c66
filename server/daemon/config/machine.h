#pragma once

#include <cstdint>
#include <filesystem>

namespace typesight {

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
