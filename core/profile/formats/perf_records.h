#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/base/byte_stream.h"
#include "core/profile/formats/perf_events.h"
#include "core/profile/formats/perf_modules.h"
#include "core/profile/formats/perf_timeline.h"
#include "core/profile/profile.h"

namespace typesight {

// Turns the records and features of a perf.data file into a Profile. It skips those that it does
// not know.
class PerfRecords {
 public:
  PerfRecords(const ProcessFilter& filter, Profile& profile)
      : profile_(profile), modules_(profile.modules), timeline_(filter, profile) {}

  static bool WantsFeature(uint64_t feature);

  // The bytes that follow a record and belong to it, though its size leaves them out.
  static uint64_t TrailerSize(const perf_event_header& header, Bytes body);

  void AddEvent(Bytes attribute, Bytes ids) { events_.Add(attribute, ids); }
  absl::Status AddFeature(uint64_t feature, Bytes contents);

  // Fails if the records after this one cannot be read.
  absl::Status AddRecord(const perf_event_header& header, Bytes body);

  void Finish();

 private:
  void AddPlainRecord(const perf_event_header& header, Bytes body);
  absl::Status AddCompressed(Bytes compressed);
  void AddSample(const perf_event_header& header, Bytes body);
  void AddMapping(const perf_event_header& header, Bytes body);
  void AddTaskChange(const perf_event_header& header, Bytes body);
  void AddBuildId(const perf_event_header& header, Bytes body);
  void AddEventNames(Bytes contents);

  Profile& profile_;
  PerfEvents events_;
  PerfModules modules_;
  PerfTimeline timeline_;

  absl::flat_hash_map<uint16_t, std::string> event_names_;
  std::vector<PerfSample> parsed_;
  uint64_t damaged_samples_ = 0;
  uint64_t lost_records_ = 0;
  uint64_t lost_samples_ = 0;
  bool has_hardware_trace_ = false;

  // One zstd stream runs through all compressed records, and a record may straddle two of them.
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> inflater_ = {nullptr, ZSTD_freeDCtx};
  std::vector<uint8_t> inflated_;
  size_t inflated_size_ = 0;
  uint64_t compressed_bytes_ = 0;
  uint64_t inflated_work_ = 0;
};

}  // namespace typesight
