#include "core/profile/formats/perf/perf_events.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace typesight {
namespace {

constexpr uint64_t kWord = sizeof(uint64_t);
constexpr uint64_t kBranchCounters = uint64_t{1} << 19;  // Newer than Debian 12's header.

// The bytes taken by those of `fields` that are present, where each is one word.
size_t SizeOfFields(uint64_t present, uint64_t fields) {
  return kWord * std::popcount(present & fields);
}

// Takes `count` items, or all that is left if a damaged count overflows.
Bytes TakeItems(ByteReader& reader, uint64_t count, uint64_t item_size) {
  return reader.Take(std::min<uint64_t>(count, UINT32_MAX) * item_size);
}

// The stack's first entry is the last jump that was taken, if all kinds were recorded. Either it
// led to the sample, or the code ran straight on from where it led.
int32_t ArrivalAt(uint64_t ip, const perf_event_attr& event, const perf_branch_entry& last) {
  constexpr uint64_t kLongestStraightRun = 1 << 16;
  if ((event.branch_sample_type & (PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_CALL_STACK)) !=
          PERF_SAMPLE_BRANCH_ANY ||
      ip - last.to > kLongestStraightRun) {
    return Site::kUnknownArrival;
  }
  if (last.to != ip) return Site::kFellThrough;
  const int64_t distance = WrappingSubtract(last.from, ip);
  return distance > INT32_MIN && distance <= INT32_MAX ? distance : Site::kUnknownArrival;
}

std::string DefaultNameOf(const perf_event_attr& event) {
  constexpr const char* kHardware[] = {"cycles",       "instructions", "cache-references",
                                       "cache-misses", "branches",     "branch-misses"};
  constexpr const char* kSoftware[] = {"cpu-clock",        "task-clock",     "page-faults",
                                       "context-switches", "cpu-migrations", "minor-faults",
                                       "major-faults"};
  const uint32_t type = event.type;
  const uint64_t config = event.config;
  if (type == PERF_TYPE_HARDWARE && config < std::size(kHardware)) return kHardware[config];
  if (type == PERF_TYPE_SOFTWARE && config < std::size(kSoftware)) return kSoftware[config];
  return fmt::format("event {}:{:#x}", type, config);
}

// The chain starts with a mark for the kernel or the user, and the sample's own address. It is
// followed up to the next mark, since what a system call touches is not what it was passed.
RawCallers CallersIn(ByteReader chain) {
  RawCallers callers;
  for (bool is_past_leaf = false; !chain.done() && callers.size() < kCallersKept;) {
    const auto address = chain.Fixed<uint64_t>();
    if (address >= PERF_CONTEXT_MAX) {
      if (is_past_leaf) break;
    } else if (std::exchange(is_past_leaf, true)) {
      callers.push_back(address);
    }
  }
  return callers;
}

// Intel's LBR has the address of each call, and a direct one takes five bytes.
RawCallers CallersInBranches(ByteReader branches, uint64_t count) {
  constexpr uint64_t kCallBytes = 5;
  RawCallers callers(std::min<uint64_t>(count, kCallersKept));
  for (uint64_t& caller : callers) caller = branches.Fixed<perf_branch_entry>().from + kCallBytes;
  return callers;
}

// The fields that follow the counters.
void ReadLaterFields(const perf_event_attr& event, ByteReader& reader, PerfSample& sample,
                     SampledStack* stack) {
  const auto word = [&] { return reader.Fixed<uint64_t>(); };
  if (event.sample_type & PERF_SAMPLE_CALLCHAIN) {
    const Bytes chain = TakeItems(reader, word(), kWord);
    if (stack != nullptr) {
      stack->callers = CallersIn(ByteReader(chain));
      // The kernel's own stack is unwound, on most CPUs by tables.
      stack->is_from_frame_pointers =
          sample.cpu_mode == PERF_RECORD_MISC_USER && !stack->callers.empty();
    }
  }
  if (sample.cpu_mode != PERF_RECORD_MISC_USER) stack = nullptr;  // The rest are of the user's.
  if (event.sample_type & PERF_SAMPLE_RAW) reader.Take(reader.Fixed<uint32_t>());
  if (event.sample_type & PERF_SAMPLE_BRANCH_STACK) {
    const uint64_t branches = word();
    reader.Take(SizeOfFields(event.branch_sample_type, PERF_SAMPLE_BRANCH_HW_INDEX));
    if (branches != 0 && !sample.is_exact) {
      sample.arrival = ArrivalAt(sample.ip, event, ByteReader(reader).Fixed<perf_branch_entry>());
    }
    if (stack != nullptr && (event.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)) {
      *stack = {.callers = CallersInBranches(reader, branches)};
    }
    TakeItems(reader, branches,
              sizeof(perf_branch_entry) + SizeOfFields(event.branch_sample_type, kBranchCounters));
  }
  if ((event.sample_type & PERF_SAMPLE_REGS_USER) && word() != PERF_SAMPLE_REGS_ABI_NONE) {
    const Bytes registers = reader.Take(SizeOfFields(event.sample_regs_user, UINT64_MAX));
    if (stack != nullptr) {
      stack->registers = registers;
      stack->register_set = event.sample_regs_user;
    }
  }
  if (event.sample_type & PERF_SAMPLE_STACK_USER) {
    if (const uint64_t size = word(); size != 0) {
      const Bytes memory = reader.Take(size);
      const uint64_t copied = word();
      if (stack != nullptr) stack->memory = memory.first(std::min<uint64_t>(copied, memory.size()));
    }
  }
  // The latency is the low half in both forms of the weight.
  if (event.sample_type & PERF_SAMPLE_WEIGHT_TYPE) sample.latency = reader.Fixed<uint64_t>();
  if (event.sample_type & PERF_SAMPLE_DATA_SRC) {
    sample.is_contended =
        (reader.Fixed<uint64_t>() & (PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(SNOOPX, PEER))) != 0;
  }
}

}  // namespace

void PerfEvents::Add(Bytes attribute, Bytes ids) {
  if (size() == kMaxEvents) return;
  Entry added{.trigger = static_cast<uint16_t>(size())};
  std::copy_n(attribute.data(), std::min(attribute.size(), sizeof(added.attribute)),
              reinterpret_cast<uint8_t*>(&added.attribute));
  for (ByteReader reader(ids); !reader.done();) event_by_id_[reader.Fixed<uint64_t>()] = size();

  // `perf inject --itrace` numbers the events that it makes from the trace's id plus this.
  constexpr uint64_t kInjectedIdStep = 1'000'000'000;
  const auto id = ByteReader(ids).Fixed<uint64_t>();
  added.is_from_trace = added.attribute.type == PERF_TYPE_HARDWARE && id > kInjectedIdStep &&
                        EventWithId(id - kInjectedIdStep).has_value();
  events_.push_back(std::move(added));
}

std::optional<uint16_t> PerfEvents::AddSubset(uint16_t whole, std::string name) {
  events_[whole].is_from_trace = true;
  if (size() == kMaxEvents) return std::nullopt;
  events_.push_back({.attribute = events_[whole].attribute,
                     .name = std::move(name),
                     .trigger = whole,
                     .is_default = false});
  return size() - 1;
}

void PerfEvents::SetName(size_t event, std::string_view name) {
  if (event < size()) events_[event].name = name;
}

std::optional<uint16_t> PerfEvents::EventWithId(uint64_t id) const {
  const auto found = event_by_id_.find(id);
  return found == event_by_id_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<uint16_t> PerfEvents::EventOfPmu(uint64_t type) const {
  const auto found =
      std::ranges::find(events_, type, [](const Entry& event) { return event.attribute.type; });
  return found == events_.end() ? std::nullopt : std::optional<uint16_t>(found - events_.begin());
}

uint64_t PerfEvents::FixedPeriodOf(uint16_t event) const {
  const perf_event_attr& attribute = events_[event].attribute;
  return attribute.freq ? 1 : std::max<uint64_t>(1, attribute.sample_period);
}

std::vector<Event> PerfEvents::Describe(std::string_view machine) const {
  std::vector<Event> described;
  for (const Entry& event : events_) {
    const Entry& trigger = events_[event.trigger];
    described.push_back(
        {.name = event.name.empty() ? DefaultNameOf(event.attribute) : event.name,
         .is_default = event.is_default,
         .precision = PrecisionOf({trigger.name, trigger.attribute.type, trigger.attribute.config,
                                   trigger.is_from_trace, machine})});
  }
  return described;
}

// perf makes sure that the id has the same place in the samples of all events.
std::optional<uint16_t> PerfEvents::EventOfSample(Bytes body) const {
  if (events_.empty()) return std::nullopt;
  const uint64_t fields = events_.front().attribute.sample_type;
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
    events_[*event].trigger = leader.event;
    // An inherited counter has one value for each thread.
    uint64_t& last = last_values_[{id, events_[*event].attribute.inherit ? leader.tid : 0}];
    if (value > last) {
      PerfSample& sample = samples.emplace_back(leader);
      sample.event = *event;
      sample.period = value - last;
      if (*event != leader.event) sample.data_address = sample.latency = 0;
    }
    last = value;
  }
}

bool PerfEvents::ParseSample(uint16_t misc, Bytes body, std::vector<PerfSample>& samples,
                             SampledStack* stack) {
  const std::optional<uint16_t> event = EventOfSample(body);
  if (!event) return false;
  const perf_event_attr& attribute = events_[*event].attribute;
  const uint64_t fields = attribute.sample_type;
  ByteReader reader(body);
  const auto field = [&](uint64_t flag) { return fields & flag ? reader.Fixed<uint64_t>() : 0; };

  PerfSample sample{.event = *event,
                    .cpu_mode = static_cast<uint8_t>(misc & PERF_RECORD_MISC_CPUMODE_MASK),
                    .is_exact = (misc & PERF_RECORD_MISC_EXACT_IP) != 0};
  field(PERF_SAMPLE_IDENTIFIER);
  sample.ip = field(PERF_SAMPLE_IP);
  if (fields & PERF_SAMPLE_TID) {
    sample.pid = reader.Fixed<uint32_t>();
    sample.tid = reader.Fixed<uint32_t>();
  }
  sample.time = field(PERF_SAMPLE_TIME);
  const uint64_t data_address = field(PERF_SAMPLE_ADDR);
  reader.Take(SizeOfFields(fields, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
  sample.cpu = field(PERF_SAMPLE_CPU);
  if (fields & PERF_SAMPLE_CPU) sample.data_address = data_address;
  sample.period = fields & PERF_SAMPLE_PERIOD ? reader.Fixed<uint64_t>() : FixedPeriodOf(*event);

  counters_.clear();
  if (fields & PERF_SAMPLE_READ) ReadCounters(attribute.read_format, reader);
  const uint64_t of_stack = stack != nullptr ? PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER : 0;
  if (fields &
      (of_stack | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC)) {
    ReadLaterFields(attribute, reader, sample, stack);
  }
  if (reader.overran()) return false;
  if (counters_.empty()) {
    samples.push_back(sample);
  } else {
    AddCounterSamples(sample, samples);
  }
  return true;
}

SampleId PerfEvents::SampleIdOf(Bytes body) const {
  if (events_.empty() || !events_.front().attribute.sample_id_all) return {};
  uint64_t fields = events_.front().attribute.sample_type;
  if ((fields & PERF_SAMPLE_IDENTIFIER) && body.size() >= kWord) {
    const auto id = ByteReader(body.last(kWord)).Fixed<uint64_t>();
    fields = events_[EventWithId(id).value_or(0)].attribute.sample_type;
  }
  constexpr uint64_t kIds = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
  const size_t size = SizeOfFields(
      fields, PERF_SAMPLE_TID | PERF_SAMPLE_TIME | kIds | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
  if (size > body.size()) return {};
  ByteReader reader(body.last(size));
  SampleId id;
  if (fields & PERF_SAMPLE_TID) id.tid = reader.Fixed<uint64_t>() >> 32;
  if (fields & PERF_SAMPLE_TIME) id.time = reader.Fixed<uint64_t>();
  reader.Take(SizeOfFields(fields, kIds));
  if (fields & PERF_SAMPLE_CPU) id.cpu = reader.Fixed<uint32_t>();
  return id;
}

}  // namespace typesight
