#include "core/profile/formats/perf_file.h"

#include <fmt/format.h>

#include <bit>
#include <utility>

#include "core/base/status_macros.h"
#include "core/profile/formats/perf_records.h"

namespace typesight {
namespace {

constexpr std::string_view kPerfMagic = "PERFILE2";
constexpr std::string_view kBigEndianPerfMagic = "2ELIFREP";
constexpr uint64_t kPipeHeaderBytes = 16;
constexpr uint64_t kLargestSection = 256 << 20;

struct PerfSection {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// A pipe's header ends after `size`.
struct PerfHeader {
  uint64_t magic = 0;
  uint64_t size = 0;
  uint64_t attribute_size = 0;
  PerfSection attributes;
  PerfSection data;
  PerfSection unused;
  uint64_t features = 0;  // The first 64 of its 256 bits.
};

// Fewer bytes at the end of the input.
Bytes PeekBytes(Input& input, size_t count) {
  const std::string_view text = input.Peek(count).substr(0, count);
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

std::optional<std::vector<uint8_t>> ReadSection(Input& input, PerfSection section) {
  if (section.size == 0) return std::vector<uint8_t>();
  if (section.size > kLargestSection || !input.SeekTo(section.offset)) return std::nullopt;
  const Bytes bytes = PeekBytes(input, section.size);
  if (bytes.size() < section.size) return std::nullopt;
  return std::vector(bytes.begin(), bytes.end());
}

absl::Status ReadAttributes(Input& input, const PerfHeader& header, PerfRecords& records) {
  absl::Status damaged = absl::DataLossError("its list of events is cut short or damaged");
  // The events' ids come before the events, and a pipe cannot go back for them.
  input.Peek(std::min(header.data.offset, kLargestSection));
  const auto table = ReadSection(input, header.attributes);
  if (!table || header.attribute_size < PERF_ATTR_SIZE_VER0 + sizeof(PerfSection)) return damaged;
  uint64_t id_bytes = 0;
  for (ByteReader reader(*table); !reader.done();) {
    const Bytes attribute = reader.Take(header.attribute_size - sizeof(PerfSection));
    const auto ids = ReadSection(input, reader.Fixed<PerfSection>());
    id_bytes += ids ? ids->size() : 0;
    if (!ids || reader.overran() || id_bytes > kLargestSection) return damaged;
    records.AddEvent(attribute, *ids);
  }
  return absl::OkStatus();
}

// Reads up to `end`, or without one to the end of the input.
absl::Status ReadRecords(Input& input, std::optional<uint64_t> end, PerfRecords& records) {
  absl::Status cut = absl::DataLossError("it is cut short");
  while (!end || input.position() < *end) {
    const Bytes start = PeekBytes(input, sizeof(perf_event_header));
    if (start.empty() && !end) break;
    if (start.size() < sizeof(perf_event_header)) return cut;
    const auto header = ByteReader(start).Fixed<perf_event_header>();
    if (header.size < sizeof(header)) return absl::DataLossError("a record is damaged");
    const Bytes record = PeekBytes(input, header.size);
    if (record.size() < header.size) return cut;
    const Bytes body = record.subspan(sizeof(header));
    RETURN_IF_ERROR(records.AddRecord(header, body));
    const uint64_t trailer = PerfRecords::TrailerSize(header, body);
    if (!input.Skip(header.size) || (trailer != 0 && !input.Skip(trailer))) return cut;
  }
  return absl::OkStatus();
}

// A table follows the data, with one section for each feature whose bit is set.
absl::Status ReadFeatures(Input& input, const PerfHeader& header, PerfRecords& records) {
  absl::Status cut = absl::DataLossError("it is cut short after its samples");
  const auto table = ReadSection(input, {header.data.offset + header.data.size,
                                         std::popcount(header.features) * sizeof(PerfSection)});
  if (!table) return cut;
  ByteReader reader(*table);
  for (uint64_t bits = header.features; bits != 0; bits &= bits - 1) {
    const int feature = std::countr_zero(bits);
    const auto section = reader.Fixed<PerfSection>();
    if (!PerfRecords::WantsFeature(feature)) continue;
    const auto contents = ReadSection(input, section);
    if (!contents) return cut;
    RETURN_IF_ERROR(records.AddFeature(feature, *contents));
  }
  return absl::OkStatus();
}

// DATA_LOSS means that what was read before is sound.
absl::Status ReadBody(Input& input, const PerfHeader& header, PerfRecords& records) {
  if (header.size == kPipeHeaderBytes) {
    input.Skip(kPipeHeaderBytes);
    return ReadRecords(input, std::nullopt, records);
  }
  if (!input.SeekTo(header.data.offset)) return absl::DataLossError("it is cut short");
  if (header.data.size == 0) {
    ReadRecords(input, std::nullopt, records).IgnoreError();
    return absl::DataLossError("perf did not finish writing it");
  }
  RETURN_IF_ERROR(ReadRecords(input, header.data.offset + header.data.size, records));
  return ReadFeatures(input, header, records);
}

}  // namespace

bool IsPerfData(std::string_view start) {
  return start.starts_with(kPerfMagic) || start.starts_with(kBigEndianPerfMagic);
}

absl::StatusOr<Profile> ReadPerfData(Input& input, const ProcessFilter& filter) {
  PerfHeader header;
  const Bytes start = PeekBytes(input, sizeof(header));
  if (AsText(start).starts_with(kBigEndianPerfMagic)) {
    return absl::UnimplementedError(
        "it is from a big-endian machine, whose code typesight does not analyse");
  }
  std::ranges::copy(start, reinterpret_cast<uint8_t*>(&header));

  Profile profile;
  PerfRecords records(filter, profile);
  if (header.size != kPipeHeaderBytes) {
    if (start.size() < sizeof(header)) return absl::DataLossError("it is cut short in its header");
    RETURN_IF_ERROR(ReadAttributes(input, header, records));
  }
  absl::Status body = ReadBody(input, header, records);
  RETURN_IF_ERROR(input.status());
  if (absl::IsDataLoss(body)) {
    profile.warnings.push_back(fmt::format("{}. The {} samples before byte {} are used.",
                                           std::string(body.message()), profile.samples,
                                           input.position()));
  } else if (!body.ok()) {
    return body;
  }
  records.Finish();
  return profile;
}

}  // namespace typesight
