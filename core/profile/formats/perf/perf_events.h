// The events of a perf.data file, whose attributes say how its records are laid out. The layouts
// are those of perf_event_open(2).
#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/base/byte_stream.h"
#include "core/profile/formats/address_space.h"
#include "core/profile/profile.h"

namespace typesight {

// In place of the number of a process, a thread or a CPU.
inline constexpr uint32_t kUnknownId = UINT32_MAX;

// What ends each record of the kernel's that is not a sample.
struct SampleId {
  uint64_t time = 0;  // 0 if it was not recorded.
  uint32_t tid = kUnknownId;
  uint32_t cpu = kUnknownId;
};

struct PerfSample {
  uint64_t time = 0;  // 0 if it was not recorded.
  uint64_t ip = 0;
  uint64_t period = 0;
  uint64_t data_address = 0;  // 0 unless the CPU is known too.
  uint32_t latency = 0;
  uint32_t pid = kUnknownId;
  uint32_t tid = kUnknownId;
  int32_t arrival = Site::kUnknownArrival;
  uint32_t stack = 0;  // A number that PerfStacks gave it.
  uint16_t cpu = 0;
  uint16_t event = 0;
  uint8_t cpu_mode = 0;   // PERF_RECORD_MISC_USER and so on.
  bool is_exact = false;  // It has the kernel's flag for that.
  bool is_contended = false;
};

// What a sample has of its call stack. The bytes are the record's.
struct SampledStack {
  RawCallers callers;
  bool is_from_frame_pointers = false;
  // With --call-graph dwarf: the user's registers, a bit for each of those, and the memory from the
  // stack pointer upwards.
  Bytes registers;
  uint64_t register_set = 0;
  Bytes memory;
};

class PerfEvents {
 public:
  static constexpr size_t kMaxEvents = UINT16_MAX;

  // `attribute` may be shorter or longer than ours. `ids` is an array of 64-bit numbers.
  void Add(Bytes attribute, Bytes ids);

  // Adds an event that has some of the samples of `whole`, which are decoded from a trace. It is
  // reported only on request. Empty if there are too many events.
  std::optional<uint16_t> AddSubset(uint16_t whole, std::string name);

  void SetName(size_t event, std::string_view name);

  size_t size() const { return events_.size(); }
  std::optional<uint16_t> EventWithId(uint64_t id) const;
  std::optional<uint16_t> EventOfPmu(uint64_t type) const;

  // The weight of a sample that does not state its own.
  uint64_t FixedPeriodOf(uint16_t event) const;

  // `machine` is the recording one's, as `uname -m` prints it.
  std::vector<Event> Describe(std::string_view machine) const;

  // Appends one sample or, if it carries the counters of a group, one for each that has moved.
  // False if the record is damaged. `stack` may be null.
  bool ParseSample(uint16_t misc, Bytes body, std::vector<PerfSample>& samples,
                   SampledStack* stack);

  // Of a record of the kernel's that is not a sample.
  SampleId SampleIdOf(Bytes body) const;

 private:
  struct Entry {
    perf_event_attr attribute{};
    std::string name;      // Empty if the file has none.
    uint16_t trigger = 0;  // The event whose interrupts take its samples: its own, or its leader.
    bool is_from_trace = false;
    bool is_default = true;
  };

  struct Counter {
    uint64_t id = 0;
    uint64_t value = 0;
  };

  std::optional<uint16_t> EventOfSample(Bytes body) const;
  void ReadCounters(uint64_t format, ByteReader& reader);
  void AddCounterSamples(const PerfSample& leader, std::vector<PerfSample>& samples);

  std::vector<Entry> events_;
  absl::flat_hash_map<uint64_t, uint16_t> event_by_id_;
  std::vector<Counter> counters_;  // Of the sample being parsed.
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, uint64_t> last_values_;  // By id and thread.
};

}  // namespace typesight
