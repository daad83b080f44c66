#include "server/daemon/config/machine.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "core/base/parallel.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// Where there is no limit, a file says "max" or -1.
void LimitToGroup(const fs::path& group, Machine& machine) {
  for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
    if (uint64_t limit = 0; std::ifstream(group / name) >> limit) {
      machine.memory = std::min(machine.memory, limit);
    }
  }
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) {
    machine.cores = std::min<int64_t>(machine.cores, (quota + period - 1) / period);
  }
}

}  // namespace

ResidentMemory ResidentMemory::Now() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  uint64_t file_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages >> file_pages;
  return {.all = resident_pages * getpagesize(),
          .own = (resident_pages - file_pages) * getpagesize()};
}

Machine Machine::This() {
  Machine machine = {.memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize(),
                     .cores = AvailableCores()};
  machine.LimitToCgroup("/proc/self/cgroup", "/sys/fs/cgroup");
  return machine;
}

void Machine::LimitToCgroup(const fs::path& membership, const fs::path& mount) {
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // NUMBER:CONTROLLERS:PATH, without controllers in version 2.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    // A container may have its own group mounted as the root.
    fs::path group = mount / fields[1];
    LimitToGroup(group, *this);
    for (const fs::path& name : fs::path(fields[2]).relative_path()) {
      LimitToGroup(group /= name, *this);
    }
  }
}

}  // namespace typesight
