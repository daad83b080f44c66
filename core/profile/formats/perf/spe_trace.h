#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/profile/formats/perf/perf_events.h"
#include "core/profile/formats/perf/perf_timeline.h"
#include "core/profile/formats/perf/spe_decoder.h"

namespace typesight {

// How the CPU's counter relates to perf's clock, as perf_event_open(2) explains under `time_zero`.
struct TimeConversion {
  uint64_t shift = 0;
  uint64_t multiplier = 0;  // 0 if it is not known.
  uint64_t zero = 0;
  uint64_t cycles = 0;
  uint64_t mask = 0;
  uint8_t has_zero = 0;
  uint8_t is_short = 0;

  uint64_t TimeOf(uint64_t ticks) const;
};

// Makes a sample of each load and store in the Arm SPE trace of a perf.data file.
class SpeTrace {
 public:
  // Empty unless `info`, the body of an AUXTRACE_INFO record, announces such a trace. Adds an event
  // for each kind of miss.
  static std::optional<SpeTrace> For(Bytes info, PerfEvents& events, PerfTimeline& timeline);

  // From then on, the thread runs on the CPU. That is all that tells whose a record is, where the
  // kernel does not put the thread's id in it.
  void AddSwitch(const SampleId& incoming);

  // Takes the body of the AUXTRACE record that a buffer follows.
  void StartBuffer(Bytes body, const TimeConversion& clock);

  // Takes the next bytes of the buffer, and returns how many of them it used.
  size_t Decode(Bytes bytes);

  // `cpu_id` is the MIDR register in hex, as perf records it.
  void Finish(std::string_view cpu_id, Profile& profile) const;

 private:
  SpeTrace(PerfTimeline& timeline, uint16_t event, uint64_t period)
      : timeline_(&timeline), event_(event), period_(period) {}

  void Add(const SpeRecord& record);
  uint32_t ThreadAt(uint64_t time) const;

  PerfTimeline* timeline_;
  uint16_t event_;
  uint64_t period_;
  std::vector<std::pair<uint64_t, uint16_t>> misses_;  // A bit of SpeRecord::events, and its event.
  absl::flat_hash_map<uint32_t, std::vector<SampleId>> switches_;  // By CPU, in time order.

  SpeDecoder decoder_;
  TimeConversion clock_;
  uint32_t buffer_tid_ = kUnknownId;
  uint32_t buffer_cpu_ = kUnknownId;
  uint64_t records_ = 0;
  uint64_t samples_ = 0;
};

}  // namespace typesight
