#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/profile/formats/perf_events.h"
#include "core/profile/formats/perf_modules.h"
#include "core/profile/profile.h"

namespace typesight {

// What is mapped where in one process, or in the kernel.
class AddressSpace {
 public:
  // Replaces whatever the region overlaps.
  void Map(const Region& region);
  const Region* Find(uint64_t address) const;

 private:
  absl::btree_map<uint64_t, Region> by_end_;
};

// Replays mappings, forks and execs in time order, and charges each sample to what was mapped at
// its moment. Records arrive in the order in which perf drained the CPUs' buffers, so each waits
// until a whole round has passed, after which nothing older can come.
class PerfTimeline {
 public:
  struct Mapped {
    Region region;
    bool is_kernel = false;
  };
  struct Named {
    std::string name;
    bool is_exec = false;
  };
  struct Forked {
    uint32_t parent_pid = 0;
    bool inherits_memory = true;
  };
  struct Exited {};

  struct Change {
    uint64_t time = 0;  // 0 for what was so from the start.
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::variant<Exited, Mapped, Named, Forked> what;
  };

  PerfTimeline(const ProcessFilter& filter, Profile& profile)
      : filter_(filter), profile_(profile) {}

  void Add(Change change);
  void Add(const PerfSample& sample);
  void EndRound();
  void Finish() { ReplayUpTo(UINT64_MAX); }

 private:
  struct Process {
    std::shared_ptr<AddressSpace> memory = std::make_shared<AddressSpace>();  // Copied on write.
    std::string name;
    absl::flat_hash_set<uint32_t> threads;
  };

  void ReplayUpTo(uint64_t time);
  void Apply(const Change& change);
  void Charge(const PerfSample& sample);
  const Region* RegionOf(const PerfSample& sample, const Process* process) const;

  const ProcessFilter& filter_;
  Profile& profile_;

  std::vector<Change> changes_;
  std::vector<PerfSample> samples_;
  uint64_t newest_ = 0;
  uint64_t newest_before_round_ = 0;

  AddressSpace kernel_;
  absl::flat_hash_map<uint32_t, Process> processes_;
  // Those whose threads have all exited. The kernel samples them for a moment longer.
  std::vector<uint32_t> dying_;
};

}  // namespace typesight
