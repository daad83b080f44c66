#include "core/profile/formats/perf_records.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/inflated_limit.h"

namespace typesight {
namespace {

// The records that perf adds to the kernel's, from
// tools/perf/Documentation/perf.data-file-format.txt.
enum ToolRecord : uint32_t {
  kAttributeRecord = 64,
  kTracingDataRecord = 66,
  kBuildIdRecord = 67,
  kFinishedRoundRecord = 68,
  kAuxTraceRecord = 71,
  kEventUpdateRecord = 78,
  kFeatureRecord = 80,
  kCompressedRecord = 81,
  kAlignedCompressedRecord = 83,
};

enum Feature : uint64_t { kBuildIdFeature = 2, kEventNamesFeature = 12, kFolderFeature = 24 };

constexpr size_t kPerfBuildIdBytes = 20;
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

// Calls `visit` for each whole record at the start of `bytes`. Returns the rest, or nothing if
// a record is damaged.
std::optional<Bytes> ForEachRecord(Bytes bytes, auto visit) {
  while (bytes.size() >= sizeof(perf_event_header)) {
    const auto header = ByteReader(bytes).Fixed<perf_event_header>();
    if (header.size < sizeof(header)) return std::nullopt;
    if (header.size > bytes.size()) break;
    visit(header, bytes.subspan(sizeof(header), header.size - sizeof(header)));
    bytes = bytes.subspan(header.size);
  }
  return bytes;
}

}  // namespace

bool PerfRecords::WantsFeature(uint64_t feature) {
  return feature == kBuildIdFeature || feature == kEventNamesFeature || feature == kFolderFeature;
}

uint64_t PerfRecords::TrailerSize(const perf_event_header& header, Bytes body) {
  if (header.type == kTracingDataRecord) return ByteReader(body).Fixed<uint32_t>();
  return header.type == kAuxTraceRecord ? ByteReader(body).Fixed<uint64_t>() : 0;
}

absl::Status PerfRecords::AddFeature(uint64_t feature, Bytes contents) {
  if (feature == kBuildIdFeature) {
    ForEachRecord(contents,
                  [&](const perf_event_header& header, Bytes body) { AddBuildId(header, body); });
  } else if (feature == kEventNamesFeature) {
    AddEventNames(contents);
  } else if (feature == kFolderFeature) {
    return absl::InvalidArgumentError(
        "it was recorded with --threads, so its samples are in other files.\n"
        "  try: perf inject -i FOLDER -o FILE");
  }
  return absl::OkStatus();
}

absl::Status PerfRecords::AddRecord(const perf_event_header& header, Bytes body) {
  ByteReader reader(body);
  switch (header.type) {
    case kCompressedRecord:
      return AddCompressed(body);
    case kAlignedCompressedRecord:
      return AddCompressed(reader.Take(reader.Fixed<uint64_t>()));
    case kFeatureRecord: {
      const auto feature = reader.Fixed<uint64_t>();
      return feature == kFolderFeature ? absl::OkStatus() : AddFeature(feature, reader.rest());
    }
    default:
      AddPlainRecord(header, body);
      return absl::OkStatus();
  }
}

absl::Status PerfRecords::AddCompressed(Bytes compressed) {
  constexpr size_t kBufferBytes = 256 << 10;  // A record is at most 64 KiB.
  if (!inflater_) {
    inflater_.reset(ZSTD_createDCtx());
    inflated_.resize(kBufferBytes);
  }
  compressed_bytes_ += compressed.size();
  ZSTD_inBuffer in{compressed.data(), compressed.size(), 0};
  for (bool was_full = false; in.pos < in.size || was_full;) {
    ZSTD_outBuffer out{inflated_.data(), inflated_.size(), inflated_size_};
    if (const size_t result = ZSTD_decompressStream(inflater_.get(), &out, &in);
        ZSTD_isError(result)) {
      return absl::DataLossError(
          fmt::format("a compressed record is damaged ({})", ZSTD_getErrorName(result)));
    }
    was_full = out.pos == out.size;
    const std::optional<Bytes> rest = ForEachRecord(
        Bytes(inflated_).first(out.pos), [&](const perf_event_header& header, Bytes body) {
          // The copies of a stack in real samples shrink a thousandfold, but cost little to skip.
          inflated_work_ += sizeof(header) + body.size() / 64;
          AddPlainRecord(header, body);
        });
    if (inflated_work_ > InflatedLimit(compressed_bytes_)) {
      return absl::InvalidArgumentError(
          fmt::format("its first {} compressed bytes hold more records than is credible.\n"
                      "  try: perf record without -z",
                      compressed_bytes_));
    }
    if (!rest) return absl::DataLossError("a compressed record holds a damaged one");
    std::memmove(inflated_.data(), rest->data(), rest->size());
    inflated_size_ = rest->size();
  }
  return absl::OkStatus();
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
    case PERF_RECORD_LOST:
      reader.Fixed<uint64_t>();
      lost_records_ += reader.Fixed<uint64_t>();
      return;
    case PERF_RECORD_LOST_SAMPLES:
      if (!(header.misc & kDroppedByFilter)) lost_samples_ += reader.Fixed<uint64_t>();
      return;
    case kAttributeRecord: {
      reader.Fixed<uint32_t>();
      const size_t size = std::min<size_t>(reader.Fixed<uint32_t>(), body.size());
      return AddEvent(body.first(size), body.subspan(size));
    }
    case kEventUpdateRecord: {
      const bool is_name = reader.Fixed<uint64_t>() == kUpdateOfName;
      const std::optional<uint16_t> event = events_.EventWithId(reader.Fixed<uint64_t>());
      if (is_name && event) event_names_[*event] = reader.Text();
      return;
    }
    case kBuildIdRecord:
      return AddBuildId(header, body);
    case kFinishedRoundRecord:
      return timeline_.EndRound();
    case kAuxTraceRecord:
      has_hardware_trace_ = true;
      return;
    default:
      return;
  }
}

void PerfRecords::AddSample(const perf_event_header& header, Bytes body) {
  parsed_.clear();
  ++(events_.ParseSample(header.misc, body, parsed_) ? profile_.samples : damaged_samples_);
  for (const PerfSample& sample : parsed_) timeline_.Add(sample);
}

void PerfRecords::AddMapping(const perf_event_header& header, Bytes body) {
  if ((header.misc & PERF_RECORD_MISC_MMAP_DATA) || IsGuest(header)) return;
  ByteReader reader(body);
  PerfTimeline::Change change{.time = events_.TimeOf(body),
                              .pid = reader.Fixed<uint32_t>(),
                              .tid = reader.Fixed<uint32_t>()};
  PerfMapping mapping{.is_kernel = IsHostKernel(header)};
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
      file.Fixed<uint64_t>();
      mapping.inode = file.Fixed<uint64_t>();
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
  PerfTimeline::Change change{.time = events_.TimeOf(body), .pid = reader.Fixed<uint32_t>()};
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
    const std::string_view name = ByteReader(reader.Take(reader.Fixed<uint32_t>())).Text();
    const auto first_id = ByteReader(reader.Take(id_count * sizeof(uint64_t))).Fixed<uint64_t>();
    if (reader.overran()) return;
    event_names_[events_.EventWithId(first_id).value_or(position)] = name;
  }
}

void PerfRecords::Finish() {
  timeline_.Finish();
  modules_.Finish();
  for (size_t event = 0; event < events_.size(); ++event) {
    const std::string& name = event_names_[event];
    profile_.events.push_back({name.empty() ? events_.NameOf(event) : name});
  }
  // New versions of perf state the same loss in both ways.
  profile_.lost = std::max(lost_records_, lost_samples_);
  if (damaged_samples_ != 0) {
    profile_.warnings.push_back(fmt::format("{} damaged samples were left out.", damaged_samples_));
  }
  if (has_hardware_trace_) {
    profile_.warnings.emplace_back(
        "its hardware trace was skipped.\n  try: perf inject --itrace, which turns a trace into "
        "samples");
  }
}

}  // namespace typesight
