#include "core/profile/formats/perf_timeline.h"

#include <algorithm>
#include <span>
#include <utility>

namespace typesight {
namespace {

// Bounds the wait in a file without rounds. A round of 256 CPUs with perf's default buffers is
// less.
constexpr size_t kMostWaiting = 4 << 20;

}  // namespace

void AddressSpace::Map(const Region& region) {
  const auto [begin, end] = region.range;
  if (begin >= end) return;
  std::vector<Region> pieces = {region};
  auto old = by_end_.upper_bound(begin);
  for (; old != by_end_.end() && old->second.range.begin < end; old = by_end_.erase(old)) {
    const auto& [range, bias, module] = old->second;
    if (range.begin < begin) pieces.push_back({{range.begin, begin}, bias, module});
    if (range.end > end) pieces.push_back({{end, range.end}, bias, module});
  }
  for (const Region& piece : pieces) by_end_[piece.range.end] = piece;
}

const Region* AddressSpace::Find(uint64_t address) const {
  const auto found = by_end_.upper_bound(address);
  return found != by_end_.end() && found->second.range.Contains(address) ? &found->second : nullptr;
}

void PerfTimeline::Add(Change change) {
  if (change.time == 0) return Apply(change);
  newest_ = std::max(newest_, change.time);
  changes_.push_back(std::move(change));
  if (changes_.size() >= kMostWaiting) ReplayUpTo(newest_);
}

void PerfTimeline::Add(const PerfSample& sample) {
  if (sample.time == 0) return Charge(sample);
  newest_ = std::max(newest_, sample.time);
  samples_.push_back(sample);
  if (samples_.size() >= kMostWaiting) {
    const auto middle = samples_.begin() + kMostWaiting / 2;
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
  const std::span due(samples_.begin(), later.begin());
  // Order matters only between a sample and a change, and most rounds have no change.
  if (changes_end != changes_.begin()) std::ranges::sort(due, {}, &PerfSample::time);

  auto change = changes_.begin();
  for (const PerfSample& sample : due) {
    for (; change != changes_end && change->time <= sample.time; ++change) Apply(*change);
    Charge(sample);
  }
  for (; change != changes_end; ++change) Apply(*change);
  changes_.erase(changes_.begin(), changes_end);
  samples_.erase(samples_.begin(), later.begin());

  for (const uint32_t pid : dead) {
    if (processes_[pid].threads.empty()) processes_.erase(pid);
  }
}

void PerfTimeline::Apply(const Change& change) {
  const auto* mapped = std::get_if<Mapped>(&change.what);
  if (mapped != nullptr && mapped->is_kernel) return kernel_.Map(mapped->region);

  if (const auto* fork = std::get_if<Forked>(&change.what);
      fork && fork->parent_pid != change.pid) {
    const Process& parent = processes_[fork->parent_pid];
    Process child{.name = parent.name};
    if (fork->inherits_memory) child.memory = parent.memory;
    processes_[change.pid] = std::move(child);
  }
  Process& process = processes_[change.pid];
  process.threads.insert(change.tid);
  if (mapped != nullptr) {
    if (process.memory.use_count() > 1) {
      process.memory = std::make_shared<AddressSpace>(*process.memory);
    }
    process.memory->Map(mapped->region);
  } else if (const auto* named = std::get_if<Named>(&change.what)) {
    if (named->is_exec) process = {.threads = {change.tid}};
    if (change.tid == change.pid) process.name = named->name;
  } else if (std::holds_alternative<Exited>(change.what)) {
    process.threads.erase(change.tid);
    if (process.threads.empty() && change.tid == change.pid) dying_.push_back(change.pid);
  }
}

const Region* PerfTimeline::RegionOf(const PerfSample& sample, const Process* process) const {
  if (sample.cpu_mode == PERF_RECORD_MISC_KERNEL) return kernel_.Find(sample.ip);
  if (sample.cpu_mode != PERF_RECORD_MISC_USER) return nullptr;
  return process != nullptr ? process->memory->Find(sample.ip) : nullptr;
}

void PerfTimeline::Charge(const PerfSample& sample) {
  const auto found = processes_.find(sample.pid);
  const Process* process = found == processes_.end() ? nullptr : &found->second;
  if (!filter_.keeps_all() && !filter_.Keeps(sample.pid, process ? process->name : "")) return;

  Site site{.event = sample.event, .is_exact = sample.is_exact};
  const Region* region = RegionOf(sample, process);
  if (region != nullptr) site.module = region->module;
  const bool is_in_file = profile_.modules[site.module].base != Module::Base::kNone;
  if (is_in_file && region != nullptr) site.address = sample.ip - region->bias;
  profile_.sites[site] += {.samples = 1, .weight = sample.period, .latency = sample.latency};

  if (sample.data_address == 0 || !is_in_file) return;
  profile_.touches[{site, sample.data_address, sample.pid, sample.tid, sample.cpu}] +=
      {.samples = 1, .contended = sample.is_contended ? 1U : 0U};
}

}  // namespace typesight
