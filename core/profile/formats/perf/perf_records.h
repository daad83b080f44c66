#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/base/byte_stream.h"
#include "core/profile/formats/mapped_files.h"
#include "core/profile/formats/perf/perf_events.h"
#include "core/profile/formats/perf/perf_inflater.h"
#include "core/profile/formats/perf/perf_timeline.h"
#include "core/profile/formats/perf/spe_trace.h"
#include "core/profile/profile.h"

namespace typesight {

// Turns the records and features of a perf.data file into a Profile. It skips those that it does
// not know.
class PerfRecords {
 public:
  PerfRecords(const ProcessFilter& filter, const StackOptions& stacks, Profile& profile)
      : profile_(profile),
        modules_(profile.modules),
        stacks_(stacks, profile),
        timeline_(filter, stacks_, profile) {}

  static bool WantsFeature(uint64_t feature);

  // The bytes that follow a record and belong to it, though its size leaves them out.
  static uint64_t TrailerSize(const perf_event_header& header, Bytes body);

  void AddEvent(Bytes attribute, Bytes ids) { events_.Add(attribute, ids); }
  void AddFeature(uint64_t feature, Bytes contents);

  // `inflater` is that of the record's file. Fails if the records after this one cannot be read.
  absl::Status AddRecord(const perf_event_header& header, Bytes body, PerfInflater& inflater);

  // What decodes the bytes that follow this record, or null if they are to be skipped.
  SpeTrace* DecoderOfTrailer(const perf_event_header& header);

  // Whether the samples are in other files of the same folder.
  bool is_threaded() const { return is_threaded_; }

  PerfTimeline& timeline() { return timeline_; }

  void Finish();

 private:
  void AddPlainRecord(const perf_event_header& header, Bytes body);
  void AddTraceRecord(const perf_event_header& header, Bytes body);
  void AddKernelSymbol(Bytes body);
  void AddSample(const perf_event_header& header, Bytes body);
  void AddMapping(const perf_event_header& header, Bytes body);
  void AddTaskChange(const perf_event_header& header, Bytes body);
  void AddBuildId(const perf_event_header& header, Bytes body);
  void AddEventNames(Bytes contents);

  Profile& profile_;
  PerfEvents events_;
  MappedFiles modules_;
  PerfStacks stacks_;
  PerfTimeline timeline_;
  std::optional<SpeTrace> spe_;
  TimeConversion clock_;

  std::string machine_;
  std::string cpu_id_;
  bool is_threaded_ = false;
  std::vector<PerfSample> parsed_;
  uint64_t damaged_samples_ = 0;
  uint64_t lost_records_ = 0;
  uint64_t lost_samples_ = 0;
  bool has_unread_trace_ = false;
};

}  // namespace typesight
