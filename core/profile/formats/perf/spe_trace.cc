#include "core/profile/formats/perf/spe_trace.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/bits.h"
#include "core/base/table.h"
#include "core/base/typed_text.h"

namespace typesight {
namespace {

constexpr uint32_t kArmSpeTraceType = 4;

// By the names that perf gives them.
constexpr std::pair<uint64_t, const char*> kSpeMisses[] = {
    {SpeRecord::kLevel1Refill, "l1d-miss"},
    {SpeRecord::kLastLevelMiss, "llc-miss"},
    {SpeRecord::kTlbWalk, "tlb-miss"},
    {SpeRecord::kRemoteAccess, "remote-access"}};

// The data sources that are another core's cache, in the numbers of Arm's Neoverse and Cortex
// cores: a peer core, the local cluster, a peer cluster and another chip.
bool IsPeerCache(uint64_t source) {
  return source == 0x9 || source == 0xa || source == 0xc || source == 0xd;
}

bool HasArmsDataSources(std::string_view cpu_id) {
  constexpr uint64_t kArm = 0x41;
  constexpr uint64_t kNvidia = 0x4e;
  constexpr uint64_t kMicrosoft = 0x6d;
  const uint64_t implementer = ParseHex(cpu_id).value_or(0) >> 24 & 0xff;
  return implementer == kArm || implementer == kNvidia || implementer == kMicrosoft;
}

}  // namespace

uint64_t TimeConversion::TimeOf(uint64_t ticks) const {
  if (is_short != 0) ticks = cycles + ((ticks - cycles) & mask);
  const unsigned bits = shift % 64;
  return zero + (ticks >> bits) * multiplier + ((ticks & LowBits(bits)) * multiplier >> bits);
}

std::optional<SpeTrace> SpeTrace::For(Bytes info, PerfEvents& events, PerfTimeline& timeline) {
  ByteReader reader(info);
  if (static_cast<uint32_t>(reader.Fixed<uint64_t>()) != kArmSpeTraceType) return std::nullopt;
  // The first version has the PMU's type and one more word. Later ones start with their number and
  // their size.
  if (reader.rest().size() > 2 * sizeof(uint64_t)) reader.Take(2 * sizeof(uint64_t));
  const std::optional<uint16_t> event = events.EventOfPmu(reader.Fixed<uint64_t>());
  if (!event) return std::nullopt;

  SpeTrace trace(timeline, *event, events.FixedPeriodOf(*event));
  for (const auto& [bit, name] : kSpeMisses) {
    if (const auto miss = events.AddSubset(*event, name)) trace.misses_.emplace_back(bit, *miss);
  }
  timeline.KeepHistory();
  return trace;
}

void SpeTrace::AddSwitch(const SampleId& incoming) {
  std::vector<SampleId>& switches = switches_[incoming.cpu];
  if (switches.empty() || switches.back().time <= incoming.time) switches.push_back(incoming);
}

void SpeTrace::StartBuffer(Bytes body, const TimeConversion& clock) {
  ByteReader reader(body);
  reader.Take(3 * sizeof(uint64_t) + sizeof(uint32_t));  // Its size, offset, reference and index.
  buffer_tid_ = reader.Fixed<uint32_t>();
  buffer_cpu_ = reader.Fixed<uint32_t>();
  clock_ = clock;
  decoder_.Restart();
}

size_t SpeTrace::Decode(Bytes bytes) {
  return decoder_.Decode(bytes, [&](const SpeRecord& record) { Add(record); });
}

uint32_t SpeTrace::ThreadAt(uint64_t time) const {
  const auto switches = switches_.find(buffer_cpu_);
  if (switches == switches_.end() || time == 0) return buffer_tid_;
  const SampleId* last = LastAtOrBefore(switches->second, time, &SampleId::time);
  return last != nullptr ? last->tid : buffer_tid_;
}

void SpeTrace::Add(const SpeRecord& record) {
  ++records_;
  if (!record.instruction || !record.accesses_memory) return;
  ++samples_;
  const uint64_t time =
      record.timestamp != 0 && clock_.multiplier != 0 ? clock_.TimeOf(record.timestamp) : 0;
  PerfSample sample{
      // Without a time of its own, it follows the records that came before its buffer.
      .time = time != 0 ? time : timeline_->newest(),
      .ip = *record.instruction,
      .period = period_,
      .data_address = buffer_cpu_ != kUnknownId ? record.data_address : 0,
      .latency = record.latency,
      .tid = record.context ? *record.context : ThreadAt(time),
      .cpu = static_cast<uint16_t>(buffer_cpu_),
      .event = event_,
      .cpu_mode =
          static_cast<uint8_t>(record.is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
      .is_contended = record.data_source && IsPeerCache(*record.data_source)};
  timeline_->Add(sample);
  for (const auto& [bit, event] : misses_) {
    sample.event = event;
    if ((record.events & bit) != 0) timeline_->Add(sample);
  }
}

void SpeTrace::Finish(std::string_view cpu_id, Profile& profile) const {
  profile.samples += samples_;
  if (!HasArmsDataSources(cpu_id)) {
    for (auto& [touch, count] : profile.touches) count.contended = 0;
  }
  if (decoder_.damaged_records() != 0) {
    profile.warnings.push_back(fmt::format("{} damaged records of its Arm SPE trace were left out.",
                                           decoder_.damaged_records()));
  }
  if (records_ != 0 && samples_ == 0) {
    profile.warnings.emplace_back(
        "its Arm SPE trace has no load or store.\n  try: perf record -e "
        "arm_spe/load_filter=1,store_filter=1/");
  }
}

}  // namespace typesight
