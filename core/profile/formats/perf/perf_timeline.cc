#include "core/profile/formats/perf/perf_timeline.h"

#include <algorithm>
#include <span>
#include <utility>

namespace typesight {
namespace {

// Bounds the wait in a file without rounds. A round of 256 CPUs with perf's default buffers is
// less.
constexpr size_t kMostWaiting = 4 << 20;
constexpr size_t kMostCopiedBytes = 256 << 20;
constexpr size_t kMostTallies = 100'000;

}  // namespace

void PerfTimeline::NoteTime(uint64_t time) {
  oldest_ = std::min(oldest_, time);
  newest_ = std::max(newest_, time);
  last_added_ = time;
}

void PerfTimeline::Add(Change change) {
  if (change.time == 0) return Apply(change);
  NoteTime(change.time);
  changes_.push_back(std::move(change));
  if (changes_.size() >= kMostWaiting) ReplayUpTo(newest_);
}

void PerfTimeline::Add(const PerfSample& sample) {
  if (sample.time == 0) return Count(sample);
  NoteTime(sample.time);
  samples_.push_back(sample);
  if (samples_.size() >= kMostWaiting || stacks_.copied_bytes() >= kMostCopiedBytes) {
    const auto middle = samples_.begin() + std::ssize(samples_) / 2;
    std::ranges::nth_element(samples_, middle, {}, &PerfSample::time);
    ReplayUpTo(middle->time);
  }
}

void PerfTimeline::EndRound() { ReplayUpTo(std::exchange(newest_before_round_, newest_)); }

void PerfTimeline::ReplayUpTo(uint64_t time) {
  const std::vector<uint32_t> dead = std::exchange(dying_, {});
  std::ranges::stable_sort(changes_, {}, &Change::time);
  const auto changes_end = std::ranges::upper_bound(changes_, time, {}, &Change::time);
  const auto later = std::ranges::partition(
      samples_, [&](const PerfSample& sample) { return sample.time <= time; });
  Replay({changes_.begin(), changes_end}, {samples_.begin(), later.begin()});
  changes_.erase(changes_.begin(), changes_end);
  samples_.erase(samples_.begin(), later.begin());

  if (!dead.empty()) ChargeTallies();
  for (const uint32_t pid : dead) {
    if (!keeps_history_ && processes_[pid].threads.empty()) processes_.erase(pid);
  }
}

void PerfTimeline::Finish() {
  ReplayUpTo(UINT64_MAX);
  ChargeTallies();
}

// Order matters only between a sample and a change, so samples are split around each change, which
// is much less work than sorting them. `changes` are in time order.
void PerfTimeline::Replay(std::span<const Change> changes, std::span<PerfSample> samples) {
  if (changes.empty()) {
    constexpr size_t kLookAhead = 8;
    for (size_t n = 0; n < samples.size(); ++n) {
      if (n + kLookAhead < samples.size()) tallies_.prefetch(SpotOf(samples[n + kLookAhead]));
      Count(samples[n]);
    }
    return;
  }
  const size_t middle = changes.size() / 2;
  const auto later = std::ranges::partition(
      samples, [&](const PerfSample& sample) { return sample.time < changes[middle].time; });
  Replay(changes.first(middle), {samples.begin(), later.begin()});
  Apply(changes[middle]);
  Replay(changes.subspan(middle + 1), later);
}

// Keeps what the process was before the change.
void PerfTimeline::Remember(const Change& change) {
  process_of_thread_[change.tid] = change.pid;
  const auto process = processes_.find(change.pid);
  if (process == processes_.end() || change.time == 0) return;
  std::vector<Life>& past = past_[change.pid];
  if (!past.empty() && past.back().until >= change.time) return;
  past.push_back(process->second.now);
  past.back().until = change.time;
}

void PerfTimeline::Apply(const Change& change) {
  ChargeTallies();
  const auto* mapped = std::get_if<Mapped>(&change.what);
  if (mapped != nullptr && mapped->is_kernel) return kernel_.Map(mapped->region);
  if (keeps_history_) Remember(change);

  if (const auto* fork = std::get_if<Forked>(&change.what);
      fork && fork->parent_pid != change.pid) {
    Process child{processes_[fork->parent_pid].now};
    if (!fork->inherits_memory) child.now.memory = {};
    processes_[change.pid] = std::move(child);
  }
  Process& process = processes_[change.pid];
  process.threads.insert(change.tid);
  if (mapped != nullptr) {
    process.now.memory.Map(mapped->region);
  } else if (const auto* named = std::get_if<Named>(&change.what)) {
    if (named->is_exec) process = {.threads = {change.tid}};
    if (change.tid == change.pid) process.now.name = named->name;
  } else if (std::holds_alternative<Exited>(change.what)) {
    process.threads.erase(change.tid);
    if (process.threads.empty() && change.tid == change.pid) dying_.push_back(change.pid);
  }
}

uint32_t PerfTimeline::ProcessOf(const PerfSample& sample) const {
  if (sample.pid != kUnknownId) return sample.pid;
  const auto found = process_of_thread_.find(sample.tid);
  return found != process_of_thread_.end() ? found->second : sample.tid;
}

const PerfTimeline::Life& PerfTimeline::LifeOf(uint32_t pid, uint64_t time) const {
  if (keeps_history_ && time != 0) {
    if (const auto past = past_.find(pid); past != past_.end()) {
      const auto then = std::ranges::upper_bound(past->second, time, {}, &Life::until);
      if (then != past->second.end()) return *then;
    }
  }
  const auto found = processes_.find(pid);
  if (found != processes_.end() && (pid != 0 || !found->second.threads.empty())) {
    return found->second.now;
  }
  return pid == 0 ? idle_ : unknown_;
}

const AddressSpace& PerfTimeline::MemoryOf(const PerfSample& sample, const Life& life) const {
  if (sample.cpu_mode == PERF_RECORD_MISC_KERNEL) return kernel_;
  return (sample.cpu_mode == PERF_RECORD_MISC_USER ? life : unknown_).memory;
}

PerfTimeline::Spot PerfTimeline::SpotOf(const PerfSample& sample) {
  return {sample.ip,
          uint64_t{sample.pid} << 32 | uint64_t{sample.event} << 16 |
              uint64_t{sample.cpu_mode} << 8 | (sample.is_exact ? 1 : 0),
          uint64_t{sample.stack} << 32 | static_cast<uint32_t>(sample.arrival)};
}

void PerfTimeline::Count(const PerfSample& sample) {
  if (sample.data_address != 0 || sample.latency != 0 || sample.pid == kUnknownId ||
      keeps_history_ || PerfStacks::IsCopy(sample.stack)) {
    Charge(sample, Cost::OfSample(sample.period, sample.latency));
    return stacks_.Release(sample.stack);
  }
  Tally& tally = tallies_[SpotOf(sample)];
  if (tally.samples++ == 0) {
    tally.first = tallied_.size();
    tallied_.push_back(sample);
  }
  tally.weight = SaturatingAdd(tally.weight, sample.period);
  if (tally.samples == UINT32_MAX || tallied_.size() == kMostTallies) ChargeTallies();
}

// In the order of their first samples, so that stacks are numbered the same every time.
void PerfTimeline::ChargeTallies() {
  std::vector<Cost> costs(tallied_.size());
  for (const auto& [spot, tally] : tallies_) costs[tally.first] = {tally.samples, tally.weight};
  for (size_t n = 0; n < costs.size(); ++n) Charge(tallied_[n], costs[n]);
  tallies_.clear();
  tallied_.clear();
}

// Also counts the sample's touch of a data address.
void PerfTimeline::Charge(const PerfSample& sample, const Cost& cost) {
  const uint32_t pid = ProcessOf(sample);
  const Life& life = LifeOf(pid, sample.time);
  // Tasks outside of perf's PID namespace have the id 0 too, but only they run in user mode.
  Site site{.event = sample.event,
            .is_exact = sample.is_exact,
            .is_idle = pid == 0 && sample.cpu_mode == PERF_RECORD_MISC_KERNEL};
  if (!filter_.keeps_all() || filter_.tells_apart()) {
    const auto known_pid = static_cast<int32_t>(pid);
    if (!filter_.Keeps(known_pid, life.name)) return;
    site.process = filter_.LabelOf(known_pid, life.name, profile_);
  }
  const AddressSpace& memory = MemoryOf(sample, life);
  if (const Region* region = memory.Find(sample.ip)) {
    site.module = region->module;
    site.address = sample.ip - region->bias;
    site.function = region->function;
    if (sample.stack != 0) site.stack = stacks_.Place(sample, memory);
    if (sample.arrival == Site::kFellThrough ||
        region->range.Contains(sample.ip + sample.arrival)) {
      site.arrival = sample.arrival;
    }
  }
  if (sample.data_address != 0 && profile_.modules[site.module].is_file()) {
    profile_.touches[{site.WithoutStack(), sample.data_address, pid, sample.tid, sample.cpu}] +=
        {.samples = 1, .contended = sample.is_contended ? 1U : 0U};
  }
  profile_.sites[site] += cost;
}

}  // namespace typesight
