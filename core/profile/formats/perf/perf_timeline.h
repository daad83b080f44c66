#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/profile/formats/address_space.h"
#include "core/profile/formats/perf/perf_events.h"
#include "core/profile/formats/perf/perf_stacks.h"
#include "core/profile/profile.h"

namespace typesight {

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

  PerfTimeline(const ProcessFilter& filter, PerfStacks& stacks, Profile& profile)
      : filter_(filter), stacks_(stacks), profile_(profile) {}

  void Add(Change change);
  void Add(const PerfSample& sample);
  void EndRound();

  // For when nothing older than `time` can come any more.
  void ReplayUpTo(uint64_t time);

  // Prepares for samples from a hardware trace. They come in large buffers, many rounds late, and
  // name only their thread.
  void KeepHistory() { keeps_history_ = true; }

  // The times of what was added. They are 0 until something has one.
  uint64_t oldest() const { return std::min(oldest_, newest_); }
  uint64_t newest() const { return newest_; }
  uint64_t last_added() const { return last_added_; }

 private:
  // What a process is for a while.
  struct Life {
    AddressSpace memory;
    std::string name;
    uint64_t until = UINT64_MAX;
  };

  struct Process {
    Life now;
    absl::flat_hash_set<uint32_t> threads;
  };

  // All that a sample's site depends on.
  struct Spot {
    uint64_t ip = 0;
    uint64_t epoch = 0;
    uint32_t pid = 0;
    int32_t arrival = 0;
    uint32_t kind = 0;  // Its event, mode and exactness.
    uint32_t stack = 0;

    bool operator==(const Spot&) const = default;
  };

  void NoteTime(uint64_t time);
  void Replay(std::span<const Change> changes, std::span<PerfSample> samples);
  void Remember(const Change& change);
  void Apply(const Change& change);
  void Charge(const PerfSample& sample);
  Cost* FindCost(const PerfSample& sample);
  uint32_t ProcessOf(const PerfSample& sample) const;
  const Life& LifeOf(uint32_t pid, uint64_t time) const;
  const AddressSpace& MemoryOf(const PerfSample& sample, const Life& life) const;

  const ProcessFilter& filter_;
  PerfStacks& stacks_;
  Profile& profile_;

  std::vector<Change> changes_;
  std::vector<PerfSample> samples_;
  uint64_t oldest_ = UINT64_MAX;
  uint64_t newest_ = 0;
  uint64_t last_added_ = 0;
  uint64_t newest_before_round_ = 0;

  AddressSpace kernel_;
  absl::flat_hash_map<uint32_t, Process> processes_;
  // Those whose threads have all exited. The kernel samples them for a moment longer.
  std::vector<uint32_t> dying_;
  const Life unknown_;
  const Life idle_{.name = "swapper"};  // No record names process 0.

  // Most samples repeat a recent one, and this spares them three look-ups. Whatever could change a
  // site, or move its cost in memory, starts a new epoch.
  static constexpr size_t kRecentSpots = 4096;
  std::vector<std::pair<Spot, Cost*>> recent_{kRecentSpots};
  uint64_t epoch_ = 1;

  bool keeps_history_ = false;
  absl::flat_hash_map<uint32_t, std::vector<Life>> past_;  // By process, in time order.
  absl::flat_hash_map<uint32_t, uint32_t> process_of_thread_;
};

}  // namespace typesight
