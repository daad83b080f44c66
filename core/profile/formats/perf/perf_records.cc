#include "core/profile/formats/perf/perf_records.h"

#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <algorithm>

namespace typesight {
namespace {

// The records that perf adds to the kernel's, from
// tools/perf/Documentation/perf.data-file-format.txt.
enum ToolRecord : uint32_t {
  kAttributeRecord = 64,
  kTracingDataRecord = 66,
  kBuildIdRecord = 67,
  kFinishedRoundRecord = 68,
  kAuxTraceInfoRecord = 70,
  kAuxTraceRecord = 71,
  kEventUpdateRecord = 78,
  kTimeConversionRecord = 79,
  kFeatureRecord = 80,
  kCompressedRecord = 81,
  kAlignedCompressedRecord = 83,
};

enum Feature : uint64_t {
  kBuildIdFeature = 2,
  kHostNameFeature = 3,
  kKernelReleaseFeature = 4,
  kMachineFeature = 6,
  kCpuIdFeature = 9,
  kEventNamesFeature = 12,
  kFolderFeature = 24,
};

constexpr size_t kPerfBuildIdBytes = BuildId::kPerfBytes;
constexpr uint16_t kBuildIdHasSize = 1 << 15;
constexpr uint16_t kDroppedByFilter = 1 << 15;
constexpr uint64_t kUpdateOfName = 2;
constexpr size_t kLongestTaskName = 64;  // The kernel's have up to 15 bytes.

bool IsHostKernel(const perf_event_header& header) {
  return (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

bool IsGuest(const perf_event_header& header) {
  return (header.misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL;
}

// A length, and that many bytes of text and padding.
std::string_view ReadPerfString(ByteReader& reader) {
  return ByteReader(reader.Take(reader.Fixed<uint32_t>())).Text().substr(0, kLongestPath);
}

}  // namespace

bool PerfRecords::WantsFeature(uint64_t feature) {
  return (feature >= kBuildIdFeature && feature <= kEventNamesFeature) || feature == kFolderFeature;
}

uint64_t PerfRecords::TrailerSize(const perf_event_header& header, Bytes body) {
  if (header.type == kTracingDataRecord) return ByteReader(body).Fixed<uint32_t>();
  return header.type == kAuxTraceRecord ? ByteReader(body).Fixed<uint64_t>() : 0;
}

SpeTrace* PerfRecords::DecoderOfTrailer(const perf_event_header& header) {
  return header.type == kAuxTraceRecord && spe_ ? &*spe_ : nullptr;
}

void PerfRecords::AddFeature(uint64_t feature, Bytes contents) {
  ByteReader reader(contents);
  if (feature == kBuildIdFeature) {
    ForEachRecord(contents,
                  [&](const perf_event_header& header, Bytes body) { AddBuildId(header, body); });
  }
  if (feature == kHostNameFeature) profile_.host.name = ReadPerfString(reader);
  if (feature == kKernelReleaseFeature) profile_.host.kernel_release = ReadPerfString(reader);
  if (feature == kMachineFeature) machine_ = ReadPerfString(reader);
  if (feature == kCpuIdFeature) cpu_id_ = ReadPerfString(reader);
  if (feature == kEventNamesFeature) AddEventNames(contents);
  // Version 0 is the folder of --kcore, whose one file has the samples.
  if (feature == kFolderFeature) is_threaded_ = reader.Fixed<uint64_t>() != 0;
}

absl::Status PerfRecords::AddRecord(const perf_event_header& header, Bytes body,
                                    PerfInflater& inflater) {
  if (header.type != kCompressedRecord && header.type != kAlignedCompressedRecord) {
    AddPlainRecord(header, body);
    return absl::OkStatus();
  }
  ByteReader reader(body);
  return inflater.Inflate(
      header.type == kCompressedRecord ? body : reader.Take(reader.Fixed<uint64_t>()),
      [&](const perf_event_header& inner, Bytes its_body) { AddPlainRecord(inner, its_body); });
}

void PerfRecords::AddPlainRecord(const perf_event_header& header, Bytes body) {
  ByteReader reader(body);
  switch (header.type) {
    case PERF_RECORD_SAMPLE:
      return AddSample(header, body);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
      return AddMapping(header, body);
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      return AddTaskChange(header, body);
    case PERF_RECORD_KSYMBOL:
      return AddKernelSymbol(body);
    case PERF_RECORD_LOST:
      reader.Fixed<uint64_t>();
      lost_records_ = SaturatingAdd(lost_records_, reader.Fixed<uint64_t>());
      return;
    case PERF_RECORD_LOST_SAMPLES:
      if (header.misc & kDroppedByFilter) return;
      lost_samples_ = SaturatingAdd(lost_samples_, reader.Fixed<uint64_t>());
      return;
    case kAttributeRecord: {
      reader.Fixed<uint32_t>();
      const size_t size = std::min<size_t>(reader.Fixed<uint32_t>(), body.size());
      return AddEvent(body.first(size), body.subspan(size));
    }
    case kEventUpdateRecord: {
      const bool is_name = reader.Fixed<uint64_t>() == kUpdateOfName;
      const std::optional<uint16_t> event = events_.EventWithId(reader.Fixed<uint64_t>());
      if (is_name && event) events_.SetName(*event, reader.Text());
      return;
    }
    case kBuildIdRecord:
      return AddBuildId(header, body);
    case kFinishedRoundRecord:
      return timeline_.EndRound();
    case kFeatureRecord: {
      // A pipe has every feature that perf knows, and is never a folder.
      const auto feature = reader.Fixed<uint64_t>();
      if (feature != kFolderFeature) AddFeature(feature, reader.rest());
      return;
    }
    default:
      return AddTraceRecord(header, body);
  }
}

void PerfRecords::AddTraceRecord(const perf_event_header& header, Bytes body) {
  if (header.type == kTimeConversionRecord) {
    // Older versions of perf write only its first three numbers.
    std::ranges::copy(body.first(std::min(body.size(), sizeof(clock_))),
                      reinterpret_cast<uint8_t*>(&clock_));
  } else if (!spe_) {
    if (header.type == kAuxTraceInfoRecord) spe_ = SpeTrace::For(body, events_, timeline_);
    has_unread_trace_ |= header.type == kAuxTraceRecord;
  } else if (header.type == kAuxTraceRecord) {
    spe_->StartBuffer(body, clock_);
  } else if (header.type == PERF_RECORD_ITRACE_START || header.type == PERF_RECORD_SWITCH ||
             header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
    SampleId incoming = events_.SampleIdOf(body);
    const bool is_outgoing = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
    if (header.type == PERF_RECORD_SWITCH && is_outgoing) return;
    // These start with the process and thread that will run.
    if (header.type == PERF_RECORD_ITRACE_START || is_outgoing) {
      incoming.tid = ByteReader(body).Fixed<uint64_t>() >> 32;
    }
    spe_->AddSwitch(incoming);
  }
}

// Code that the kernel has made, such as a BPF program.
void PerfRecords::AddKernelSymbol(Bytes body) {
  ByteReader reader(body);
  const auto start = reader.Fixed<uint64_t>();
  const uint64_t end = start + reader.Fixed<uint32_t>();
  reader.Fixed<uint16_t>();  // Its kind.
  const bool is_removed = (reader.Fixed<uint16_t>() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
  const std::string_view name = reader.Text();
  if (is_removed || reader.overran()) return;
  Region region = modules_.Add({.range = {start, end}, .path = "//anon"});
  region.function = profile_.names.Intern(name);
  timeline_.Add({.time = events_.SampleIdOf(body).time,
                 .what = PerfTimeline::Mapped{region, /*is_kernel=*/true}});
}

void PerfRecords::AddSample(const perf_event_header& header, Bytes body) {
  parsed_.clear();
  SampledStack stack;
  const bool is_sound =
      events_.ParseSample(header.misc, body, parsed_, stacks_.is_wanted() ? &stack : nullptr);
  ++(is_sound ? profile_.samples : damaged_samples_);
  for (PerfSample& sample : parsed_) {
    if (!stack.callers.empty() || !stack.memory.empty()) sample.stack = stacks_.Add(stack);
    timeline_.Add(sample);
  }
}

void PerfRecords::AddMapping(const perf_event_header& header, Bytes body) {
  if ((header.misc & PERF_RECORD_MISC_MMAP_DATA) || IsGuest(header)) return;
  ByteReader reader(body);
  PerfTimeline::Change change{.time = events_.SampleIdOf(body).time,
                              .pid = reader.Fixed<uint32_t>(),
                              .tid = reader.Fixed<uint32_t>()};
  RecordedMapping mapping{
      .is_kernel = IsHostKernel(header), .pid = change.pid, .time = change.time};
  mapping.range.begin = reader.Fixed<uint64_t>();
  mapping.range.end =
      mapping.range.begin + std::min(reader.Fixed<uint64_t>(), ~mapping.range.begin);
  mapping.file_offset = reader.Fixed<uint64_t>();
  if (header.type == PERF_RECORD_MMAP2) {
    // Either the id's size and the id, or the device, the inode and its generation.
    ByteReader file(reader.Take(sizeof(uint32_t) + kPerfBuildIdBytes));
    if (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
      mapping.id = BuildId::FromBytes(AsText(file.Take(file.Fixed<uint32_t>() & 0xff)));
    } else {
      const auto major = file.Fixed<uint32_t>();
      mapping.inode = {makedev(major, file.Fixed<uint32_t>()), file.Fixed<uint64_t>(),
                       file.Fixed<uint64_t>()};
    }
    reader.Fixed<uint64_t>();  // The protection and the flags.
  }
  mapping.path = reader.Text().substr(0, kLongestPath);
  if (reader.overran()) return;
  change.what = PerfTimeline::Mapped{modules_.Add(mapping), mapping.is_kernel};
  timeline_.Add(std::move(change));
}

void PerfRecords::AddTaskChange(const perf_event_header& header, Bytes body) {
  ByteReader reader(body);
  PerfTimeline::Change change{.time = events_.SampleIdOf(body).time,
                              .pid = reader.Fixed<uint32_t>()};
  if (header.type == PERF_RECORD_COMM) {
    change.tid = reader.Fixed<uint32_t>();
    change.what = PerfTimeline::Named{std::string(reader.Text().substr(0, kLongestTaskName)),
                                      (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0};
  } else {
    const auto parent_pid = reader.Fixed<uint32_t>();
    change.tid = reader.Fixed<uint32_t>();
    change.what = PerfTimeline::Exited();
    if (header.type == PERF_RECORD_FORK) {
      // perf flags the forks that it makes up for processes that were running already.
      change.what =
          PerfTimeline::Forked{parent_pid, (header.misc & PERF_RECORD_MISC_FORK_EXEC) == 0};
    }
  }
  if (!reader.overran()) timeline_.Add(std::move(change));
}

void PerfRecords::AddBuildId(const perf_event_header& header, Bytes body) {
  ByteReader reader(body);
  reader.Fixed<uint32_t>();
  std::string_view id = AsText(reader.Take(kPerfBuildIdBytes));
  const size_t size = reader.Fixed<uint32_t>() & 0xff;
  if (header.misc & kBuildIdHasSize) id = id.substr(0, size);
  if (!IsGuest(header)) {
    modules_.AddBuildId(reader.Text(), IsHostKernel(header), BuildId::FromBytes(id));
  }
}

void PerfRecords::AddEventNames(Bytes contents) {
  ByteReader reader(contents);
  const size_t count = std::min<size_t>(reader.Fixed<uint32_t>(), PerfEvents::kMaxEvents);
  const auto attribute_size = reader.Fixed<uint32_t>();
  for (size_t position = 0; position < count; ++position) {
    reader.Take(attribute_size);
    const uint64_t id_count = reader.Fixed<uint32_t>();
    const std::string_view name = ReadPerfString(reader);
    const auto first_id = ByteReader(reader.Take(id_count * sizeof(uint64_t))).Fixed<uint64_t>();
    if (reader.overran()) return;
    events_.SetName(events_.EventWithId(first_id).value_or(position), name);
  }
}

void PerfRecords::Finish() {
  timeline_.Finish();
  modules_.Finish(timeline_.oldest(), timeline_.newest());
  profile_.last_time = std::chrono::nanoseconds(timeline_.newest());
  profile_.events = events_.Describe(machine_);
  if (spe_) spe_->Finish(cpu_id_, profile_);
  // New versions of perf state the same loss in both ways.
  profile_.lost = std::max(lost_records_, lost_samples_);
  if (damaged_samples_ != 0) {
    profile_.warnings.push_back(fmt::format("{} damaged samples were left out.", damaged_samples_));
  }
  if (has_unread_trace_) {
    profile_.warnings.emplace_back(
        "its hardware trace was skipped.\n  try: perf inject --itrace, which turns a trace into "
        "samples");
  }
}

}  // namespace typesight
