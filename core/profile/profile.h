// A profile of any format, reduced to the instructions that were sampled. Its size grows with the
// number of distinct addresses and short stacks, and not with the number of samples.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "core/base/bits.h"
#include "core/base/string_table.h"
#include "core/profile/exactness.h"
#include "core/profile/module.h"
#include "typesight/v1/answer.pb.h"
#include "typesight/v1/frames.pb.h"

namespace typesight {

struct Event {
  std::string name;
  bool is_default = true;  // Otherwise it is reported only on request.
  Precision precision = Precision::kSkids;
  bool is_precision_assumed = false;  // It is only taken from the name.
  std::string part;  // If not empty, events with the same are summed under this name by default.
  v1::Access access = v1::ACCESS_UNSPECIFIED;  // If it counts only loads, or only stores.
};

// Of a sample's call stack, only so many frames are kept. An owner is seldom further away.
inline constexpr size_t kCallersKept = 4;

struct ReturnAddress {
  uint32_t module = 0;
  uint64_t address = 0;  // It may be one less, as some profilers make it.

  auto operator<=>(const ReturnAddress&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const ReturnAddress& caller) {
    return State::combine(std::move(state), caller.module, caller.address);
  }
};

// The innermost is first.
using CallerList = absl::InlinedVector<ReturnAddress, kCallersKept>;

// Keeps one of each list. Number 0 is the empty one.
template <typename List>
class StackTable {
 public:
  uint32_t Intern(const List& list) {
    if (list.empty()) return 0;
    const auto [entry, is_new] = numbers_.try_emplace(list, lists_.size());
    if (is_new) lists_.push_back(list);
    return entry->second;
  }

  const List& operator[](uint32_t number) const { return lists_[number]; }
  size_t size() const { return lists_.size(); }

 private:
  std::vector<List> lists_ = {{}};
  absl::flat_hash_map<List, uint32_t> numbers_;
};

// One instruction, under one event.
struct Site {
  // Values of `arrival`. Any other is the distance to the jump that led here.
  static constexpr int32_t kUnknownArrival = 0;
  static constexpr int32_t kFellThrough = INT32_MIN;

  uint64_t address = 0;
  uint32_t module = 0;
  StringId process = StringId::kEmpty;   // Only if processes are told apart.
  StringId function = StringId::kEmpty;  // If the profile names it.
  int32_t arrival = kUnknownArrival;     // How control came here, if a branch stack tells.
  uint32_t stack = 0;                    // In Profile::stacks.
  uint16_t event = 0;
  bool is_exact = false;  // The samples say so themselves. Otherwise the event's precision decides.
  bool is_idle = false;   // The CPU had no task to run.

  Site WithoutStack() const {
    Site alone = *this;
    alone.stack = 0;
    return alone;
  }

  auto operator<=>(const Site&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const Site& site) {
    const uint64_t rare =
        uint64_t{Raw(site.process) ^ Raw(site.function)} << 16 ^ site.arrival ^ site.stack;
    return State::combine(std::move(state), site.address,
                          (uint64_t{site.module} << 48 | uint64_t{site.event} << 32) ^ rare);
  }
};

// A sum that does not fit stays at UINT64_MAX.
struct Cost {
  uint64_t samples = 0;
  uint64_t weight = 0;           // In the event's unit: the sum of the samples' periods.
  uint64_t latency = 0;          // The sum over the samples that measured one.
  uint64_t latency_samples = 0;  // How many did.

  static Cost OfSample(uint64_t weight, uint64_t latency) {
    return {1, weight, latency, latency != 0 ? 1U : 0U};
  }

  bool empty() const { return samples == 0 && weight == 0 && latency_samples == 0; }

  // Fails if a sum has overflowed.
  absl::Status CheckFits() const;

  Cost& operator+=(const Cost& other) {
    samples = SaturatingAdd(samples, other.samples);
    weight = SaturatingAdd(weight, other.weight);
    latency = SaturatingAdd(latency, other.latency);
    latency_samples += other.latency_samples;
    return *this;
  }
};

// One thread's accesses from one site to one data address.
struct Touch {
  Site site;
  uint64_t data_address = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t cpu = 0;

  bool operator==(const Touch&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const Touch& touch) {
    return State::combine(std::move(state), touch.site, touch.data_address, touch.tid, touch.cpu);
  }
};

struct TouchCount {
  uint64_t samples = 0;
  uint64_t contended = 0;  // Those that found the line modified in another core's cache.

  TouchCount& operator+=(const TouchCount& other) {
    samples += other.samples;
    contended += other.contended;
    return *this;
  }
};

// Where a profile was recorded. A part that it does not say is empty.
struct Host {
  std::string name;
  std::string kernel_release;
};

struct Profile {
  // The module of addresses that are in none.
  static constexpr uint32_t kNoModule = 0;

  std::vector<Event> events;
  std::vector<Module> modules = {{.path = "[unknown]"}};
  absl::flat_hash_map<Site, Cost> sites;
  absl::flat_hash_map<Touch, TouchCount> touches;  // If samples have a data address and a CPU.
  StackTable<CallerList> stacks;                   // If they were asked for.
  // Samples have a copy of the stack's memory, which takes frame rules to find callers in.
  bool has_stack_copies = false;
  bool may_lack_frames = true;  // Its stacks may have been walked along frame pointers.

  StringTableBuilder names;               // Of the sites' processes and functions.
  std::chrono::nanoseconds last_time{0};  // On perf's clock, or 0.
  // The format knows files by their paths alone. But it names every function, from the very files
  // that ran, so no names are better than its own.
  bool has_only_paths = false;
  Host host;

  uint64_t samples = 0;  // All that were read, before any filter.
  uint64_t lost = 0;     // While recording.
  std::vector<std::string> warnings;
};

// How to unwind one frame.
struct Unwinding {
  v1::Cpu cpu = v1::CPU_UNSPECIFIED;
  v1::FrameRule rule;
};

// What a reader does with call stacks. By default it leaves them out.
struct StackOptions {
  bool keeps_stacks = false;
  // For an address in a module. Without it, copies of the stack's memory are left out.
  std::function<const Unwinding&(uint32_t module, uint64_t address)> find_unwinding;
};

// Picks processes by id or by name.
class ProcessFilter {
 public:
  static constexpr int64_t kUnknown = -1;  // In place of an id.

  // Without any, all are kept. Their samples are summed unless it `tells_apart` the processes.
  explicit ProcessFilter(std::vector<std::string> wanted = {}, bool tells_apart = false)
      : wanted_(std::move(wanted)), tells_apart_(tells_apart) {}

  bool keeps_all() const { return wanted_.empty(); }
  bool tells_apart() const { return tells_apart_; }
  bool Keeps(int64_t pid, std::string_view name) const;

  // For Site::process: the name, or without one the id.
  StringId LabelOf(int64_t pid, std::string_view name, Profile& profile) const;

 private:
  std::vector<std::string> wanted_;
  bool tells_apart_;
};

}  // namespace typesight
