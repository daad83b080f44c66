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

namespace typesight {

struct PerfSample {
  uint64_t time = 0;  // 0 if it was not recorded.
  uint64_t ip = 0;
  uint64_t period = 0;
  uint64_t data_address = 0;  // 0 unless the CPU is known too.
  uint32_t latency = 0;
  uint32_t pid = 0;
  uint32_t tid = 0;
  uint32_t cpu = 0;
  uint16_t event = 0;
  uint8_t cpu_mode = 0;  // PERF_RECORD_MISC_USER and so on.
  bool is_exact = false;
  bool is_contended = false;
};

class PerfEvents {
 public:
  static constexpr size_t kMaxEvents = UINT16_MAX;

  // `attribute` may be shorter or longer than ours. `ids` is an array of 64-bit numbers.
  void Add(Bytes attribute, Bytes ids);

  size_t size() const { return attributes_.size(); }
  std::optional<uint16_t> EventWithId(uint64_t id) const;

  // For a file that does not name its events.
  std::string NameOf(uint16_t event) const;

  // Appends one sample or, if it carries the counters of a group, one for each that has moved.
  // False if the record is damaged.
  bool ParseSample(uint16_t misc, Bytes body, std::vector<PerfSample>& samples);

  // Of a record of the kernel's that is not a sample. 0 if it was not recorded.
  uint64_t TimeOf(Bytes body) const;

 private:
  struct Counter {
    uint64_t id = 0;
    uint64_t value = 0;
  };

  std::optional<uint16_t> EventOfSample(Bytes body) const;
  void ReadCounters(uint64_t format, ByteReader& reader);
  void AddCounterSamples(const PerfSample& leader, std::vector<PerfSample>& samples);

  std::vector<perf_event_attr> attributes_;
  absl::flat_hash_map<uint64_t, uint16_t> event_by_id_;
  std::vector<Counter> counters_;  // Of the sample being parsed.
  absl::flat_hash_map<std::pair<uint64_t, uint32_t>, uint64_t> last_values_;  // By id and thread.
};

}  // namespace typesight
