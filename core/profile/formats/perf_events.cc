#include "core/profile/formats/perf_events.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace typesight {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);
constexpr uint64_t kBranchCounters = uint64_t{1} << 19;  // Newer than Debian 12's header.

// The bytes taken by those of `fields` that are present, where each is one word.
size_t SizeOfFields(uint64_t present, uint64_t fields) {
  return kWord * std::popcount(present & fields);
}

// Skips `count` items, or all that is left if a damaged count overflows.
void SkipItems(ByteReader& reader, uint64_t count, uint64_t item_size) {
  reader.Take(std::min<uint64_t>(count, UINT32_MAX) * item_size);
}

// Whether every sample's address is that of the instruction that caused it. The kernel raises a
// software event, other than a clock's, from the instruction itself.
bool IsExactEvent(const perf_event_attr& event) {
  return event.type == PERF_TYPE_TRACEPOINT ||
         (event.type == PERF_TYPE_SOFTWARE && event.config != PERF_COUNT_SW_CPU_CLOCK &&
          event.config != PERF_COUNT_SW_TASK_CLOCK);
}

void SkipToWeight(const perf_event_attr& event, ByteReader& reader) {
  const auto word = [&] { return reader.Fixed<uint64_t>(); };
  if (event.sample_type & PERF_SAMPLE_CALLCHAIN) SkipItems(reader, word(), kWord);
  if (event.sample_type & PERF_SAMPLE_RAW) reader.Take(reader.Fixed<uint32_t>());
  if (event.sample_type & PERF_SAMPLE_BRANCH_STACK) {
    const uint64_t branches = word();
    reader.Take(SizeOfFields(event.branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX));
    SkipItems(reader, branches,
              sizeof(perf_branch_entry) + SizeOfFields(event.branch_sample_type, kBranchCounters));
  }
  if ((event.sample_type & PERF_SAMPLE_REGS_USER) && word() != PERF_SAMPLE_REGS_ABI_NONE) {
    reader.Take(SizeOfFields(event.sample_regs_user, UINT64_MAX));
  }
  if (event.sample_type & PERF_SAMPLE_STACK_USER) {
    if (const uint64_t size = word(); size != 0) {
      reader.Take(size);
      word();
    }
  }
}

void ReadMemoryFields(const perf_event_attr& event, ByteReader& reader, PerfSample& sample) {
  SkipToWeight(event, reader);
  // The latency is the low half in both forms of the weight.
  if (event.sample_type & PERF_SAMPLE_WEIGHT_TYPE) sample.latency = reader.Fixed<uint64_t>();
  if (event.sample_type & PERF_SAMPLE_DATA_SRC) {
    sample.is_contended =
        (reader.Fixed<uint64_t>() & (PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(SNOOPX, PEER))) != 0;
  }
}

}  // namespace

void PerfEvents::Add(Bytes attribute, Bytes ids) {
  if (attributes_.size() == kMaxEvents) return;
  for (ByteReader reader(ids); !reader.done();) event_by_id_[reader.Fixed<uint64_t>()] = size();
  perf_event_attr& added = attributes_.emplace_back();
  std::copy_n(attribute.data(), std::min(attribute.size(), sizeof(added)),
              reinterpret_cast<uint8_t*>(&added));
}

std::optional<uint16_t> PerfEvents::EventWithId(uint64_t id) const {
  const auto found = event_by_id_.find(id);
  return found == event_by_id_.end() ? std::nullopt : std::optional(found->second);
}

std::string PerfEvents::NameOf(uint16_t event) const {
  constexpr const char* kHardware[] = {"cycles",       "instructions", "cache-references",
                                       "cache-misses", "branches",     "branch-misses"};
  constexpr const char* kSoftware[] = {"cpu-clock",        "task-clock",     "page-faults",
                                       "context-switches", "cpu-migrations", "minor-faults",
                                       "major-faults"};
  const uint32_t type = attributes_[event].type;
  const uint64_t config = attributes_[event].config;
  if (type == PERF_TYPE_HARDWARE && config < std::size(kHardware)) return kHardware[config];
  if (type == PERF_TYPE_SOFTWARE && config < std::size(kSoftware)) return kSoftware[config];
  return fmt::format("event {}:{:#x}", type, config);
}

// perf makes sure that the id has the same place in the samples of all events.
std::optional<uint16_t> PerfEvents::EventOfSample(Bytes body) const {
  if (attributes_.empty()) return std::nullopt;
  const uint64_t fields = attributes_.front().sample_type;
  if (size() == 1 || !(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID))) return 0;
  ByteReader reader(body);
  if (!(fields & PERF_SAMPLE_IDENTIFIER)) {
    reader.Take(SizeOfFields(
        fields, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
  }
  const auto id = reader.Fixed<uint64_t>();
  return id == 0 ? 0 : EventWithId(id);
}

void PerfEvents::ReadCounters(uint64_t format, ByteReader& reader) {
  const size_t times =
      SizeOfFields(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
  const bool is_group = (format & PERF_FORMAT_GROUP) != 0;
  uint64_t count = is_group ? reader.Fixed<uint64_t>() : 1;
  if (is_group) reader.Take(times);
  for (; count > 0 && !reader.overran(); --count) {
    const auto value = reader.Fixed<uint64_t>();
    if (!is_group) reader.Take(times);
    if (format & PERF_FORMAT_ID) counters_.push_back({reader.Fixed<uint64_t>(), value});
    reader.Take(SizeOfFields(format, PERF_FORMAT_LOST));
  }
}

void PerfEvents::AddCounterSamples(const PerfSample& leader, std::vector<PerfSample>& samples) {
  for (const auto& [id, value] : counters_) {
    const std::optional<uint16_t> event = EventWithId(id);
    if (!event) continue;
    // An inherited counter has one value for each thread.
    uint64_t& last = last_values_[{id, attributes_[*event].inherit ? leader.tid : 0}];
    if (value > last) {
      PerfSample& sample = samples.emplace_back(leader);
      sample.event = *event;
      sample.period = value - last;
      if (*event != leader.event) sample.data_address = sample.latency = 0;
    }
    last = value;
  }
}

bool PerfEvents::ParseSample(uint16_t misc, Bytes body, std::vector<PerfSample>& samples) {
  const std::optional<uint16_t> event = EventOfSample(body);
  if (!event) return false;
  const perf_event_attr& attribute = attributes_[*event];
  const uint64_t fields = attribute.sample_type;
  ByteReader reader(body);
  const auto field = [&](uint64_t flag) { return fields & flag ? reader.Fixed<uint64_t>() : 0; };

  PerfSample sample{.event = *event,
                    .cpu_mode = static_cast<uint8_t>(misc & PERF_RECORD_MISC_CPUMODE_MASK),
                    .is_exact = (misc & PERF_RECORD_MISC_EXACT_IP) || IsExactEvent(attribute)};
  field(PERF_SAMPLE_IDENTIFIER);
  sample.ip = field(PERF_SAMPLE_IP);
  const uint64_t thread = field(PERF_SAMPLE_TID);
  sample.pid = thread;
  sample.tid = thread >> 32;
  sample.time = field(PERF_SAMPLE_TIME);
  const uint64_t data_address = field(PERF_SAMPLE_ADDR);
  reader.Take(SizeOfFields(fields, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
  sample.cpu = field(PERF_SAMPLE_CPU);
  if (fields & PERF_SAMPLE_CPU) sample.data_address = data_address;
  const uint64_t fixed_period = attribute.freq ? 1 : std::max<uint64_t>(1, attribute.sample_period);
  sample.period = fields & PERF_SAMPLE_PERIOD ? reader.Fixed<uint64_t>() : fixed_period;

  counters_.clear();
  if (fields & PERF_SAMPLE_READ) ReadCounters(attribute.read_format, reader);
  if (fields & (PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC)) {
    ReadMemoryFields(attribute, reader, sample);
  }
  if (reader.overran()) return false;
  if (counters_.empty()) {
    samples.push_back(sample);
  } else {
    AddCounterSamples(sample, samples);
  }
  return true;
}

uint64_t PerfEvents::TimeOf(Bytes body) const {
  if (attributes_.empty() || !attributes_.front().sample_id_all) return 0;
  const auto word_before_end = [&](size_t distance) {
    return distance > body.size() ? 0 : ByteReader(body.last(distance)).Fixed<uint64_t>();
  };
  uint64_t fields = attributes_.front().sample_type;
  if (fields & PERF_SAMPLE_IDENTIFIER) {
    fields = attributes_[EventWithId(word_before_end(kWord)).value_or(0)].sample_type;
  }
  if (!(fields & PERF_SAMPLE_TIME)) return 0;
  return word_before_end(SizeOfFields(fields, PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                                  PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
                                                  PERF_SAMPLE_IDENTIFIER));
}

}  // namespace typesight
