#pragma once

#include <algorithm>
#include <bit>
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
  void Finish();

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

  // All that the site of a plain sample depends on, between two changes.
  struct Spot {
    uint64_t ip = 0;
    uint64_t task = 0;  // Its process, event, mode and exactness.
    uint64_t path = 0;  // Its arrival and its stack.

    bool operator==(const Spot&) const = default;
  };

  struct SpotHash {
    size_t operator()(const Spot& spot) const {
      return absl::Hash<uint64_t>()(spot.ip +
                                    (spot.task ^ std::rotl(spot.path, 23)) * 0x9e3779b97f4a7c15);
    }
  };

  struct Tally {
    uint32_t samples = 0;
    uint32_t first = 0;  // A position in `tallied_`.
    uint64_t weight = 0;
  };

  static Spot SpotOf(const PerfSample& sample);
  void NoteTime(uint64_t time);
  void Replay(std::span<const Change> changes, std::span<PerfSample> samples);
  void Remember(const Change& change);
  void Apply(const Change& change);
  void Count(const PerfSample& sample);
  void ChargeTallies();
  void Charge(const PerfSample& sample, const Cost& cost);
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

  // Most samples repeat an earlier one. They are summed here until something changes, which spares
  // them the look-ups of their process, mapping and site.
  absl::flat_hash_map<Spot, Tally, SpotHash> tallies_;
  std::vector<PerfSample> tallied_;

  bool keeps_history_ = false;
  absl::flat_hash_map<uint32_t, std::vector<Life>> past_;  // By process, in time order.
  absl::flat_hash_map<uint32_t, uint32_t> process_of_thread_;
};

}  // namespace typesight
