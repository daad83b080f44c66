#include "core/profile/formats/perf/perf_file.h"

#include <fmt/format.h>

#include <bit>
#include <deque>
#include <queue>
#include <utility>

#include "core/base/files.h"
#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/profile/formats/perf/perf_records.h"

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

absl::Status CutShort() { return absl::DataLossError("it is cut short"); }

absl::Status ReadTrace(Input& input, uint64_t size, SpeTrace& trace) {
  constexpr uint64_t kPieceBytes = 64 << 10;
  while (size != 0) {
    const uint64_t wanted = std::min(size, kPieceBytes);
    const Bytes piece = PeekBytes(input, wanted);
    const size_t used = trace.Decode(piece);
    if (piece.size() < wanted) return CutShort();
    const uint64_t done = wanted == size ? size : used;
    input.Skip(done);
    size -= done;
  }
  return absl::OkStatus();
}

// The records of one file.
class RecordStream {
 public:
  // Reads up to `end`, or without one to the end of the input.
  RecordStream(Input& input, std::optional<uint64_t> end) : input_(input), end_(end) {}

  bool done() { return end_ ? input_.position() >= *end_ : input_.Peek(1).empty(); }

  absl::Status Read(PerfRecords& records, uint64_t most = UINT64_MAX) {
    for (; most != 0 && !done(); --most) {
      const Bytes start = PeekBytes(input_, sizeof(perf_event_header));
      if (start.size() < sizeof(perf_event_header)) return CutShort();
      const auto header = ByteReader(start).Fixed<perf_event_header>();
      if (header.size < sizeof(header)) return absl::DataLossError("a record is damaged");
      const Bytes record = PeekBytes(input_, header.size);
      if (record.size() < header.size) return CutShort();
      const Bytes body = record.subspan(sizeof(header));
      RETURN_IF_ERROR(records.AddRecord(header, body, inflater_));
      const uint64_t trailer = PerfRecords::TrailerSize(header, body);
      input_.Skip(header.size);
      if (trailer == 0) continue;
      if (SpeTrace* trace = records.DecoderOfTrailer(header)) {
        RETURN_IF_ERROR(ReadTrace(input_, trailer, *trace));
      } else if (!input_.Skip(trailer)) {
        return CutShort();
      }
    }
    return absl::OkStatus();
  }

 private:
  Input& input_;
  std::optional<uint64_t> end_;
  PerfInflater inflater_;
};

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
    records.AddFeature(feature, *contents);
  }
  return absl::OkStatus();
}

// DATA_LOSS means that what was read before is sound.
absl::Status ReadBody(Input& input, const PerfHeader& header, PerfRecords& records) {
  if (header.size == kPipeHeaderBytes) {
    input.Skip(kPipeHeaderBytes);
    return RecordStream(input, std::nullopt).Read(records);
  }
  if (!input.SeekTo(header.data.offset)) return CutShort();
  if (header.data.size == 0) {
    RecordStream(input, std::nullopt).Read(records).IgnoreError();
    return absl::DataLossError("perf did not finish writing it");
  }
  RETURN_IF_ERROR(RecordStream(input, header.data.offset + header.data.size).Read(records));
  return ReadFeatures(input, header, records);
}

absl::Status ReadMainFile(Input& input, PerfRecords& records, Profile& profile) {
  PerfHeader header;
  const Bytes start = PeekBytes(input, sizeof(header));
  if (AsText(start).starts_with(kBigEndianPerfMagic)) {
    return absl::UnimplementedError(
        "it is from a big-endian machine, whose code typesight does not analyse");
  }
  std::ranges::copy(start, reinterpret_cast<uint8_t*>(&header));
  if (header.size != kPipeHeaderBytes) {
    if (start.size() < sizeof(header)) return absl::DataLossError("it is cut short in its header");
    RETURN_IF_ERROR(ReadAttributes(input, header, records));
  }
  absl::Status body = ReadBody(input, header, records);
  RETURN_IF_ERROR(input.status());
  if (!absl::IsDataLoss(body)) return body;
  profile.warnings.push_back(fmt::format("{}. The {} samples before byte {} are used.",
                                         std::string(body.message()), profile.samples,
                                         input.position()));
  return absl::OkStatus();
}

absl::Status InFile(const std::filesystem::path& file, const absl::Status& error) {
  return {error.code(), file.filename().string() + ": " + std::string(error.message())};
}

// "data.0", "data.1" and so on.
absl::StatusOr<std::vector<std::filesystem::path>> ThreadFilesIn(
    const std::filesystem::path& folder) {
  ASSIGN_OR_RETURN(const auto entries, ListFolder(folder));
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path& path : entries) {
    if (path.stem() == "data" && path.has_extension() &&
        ParseDecimal(path.extension().native().substr(1))) {
      files.push_back(path);
    }
  }
  std::ranges::sort(files);
  return files;
}

// Each file has the records of one CPU, in time order and without rounds. So the file that is
// furthest behind is read next, and nothing older than its last record is still to come.
absl::Status MergeThreadFiles(const std::vector<std::filesystem::path>& files, PerfRecords& records,
                              Profile& profile) {
  constexpr uint64_t kRecordsInTurn = 1024;
  std::deque<Input> inputs;
  std::deque<RecordStream> streams;
  using Progress = std::pair<uint64_t, size_t>;  // A time, and the file that has reached it.
  std::priority_queue<Progress, std::vector<Progress>, std::greater<>> behind;
  for (const std::filesystem::path& file : files) {
    absl::StatusOr<Input> input = Input::Open(file);
    if (!input.ok()) return InFile(file, input.status());
    behind.emplace(0, streams.size());
    streams.emplace_back(inputs.emplace_back(*std::move(input)), std::nullopt);
  }
  for (size_t turn = 1; !behind.empty(); ++turn) {
    const auto [time, n] = behind.top();
    behind.pop();
    if (turn % files.size() == 0) records.timeline().ReplayUpTo(time);
    const absl::Status status = streams[n].Read(records, kRecordsInTurn);
    if (status.ok() && !streams[n].done()) behind.emplace(records.timeline().last_added(), n);
    if (!inputs[n].status().ok()) return InFile(files[n], inputs[n].status());
    if (status.ok()) continue;
    if (!absl::IsDataLoss(status)) return InFile(files[n], status);
    profile.warnings.push_back(fmt::format("{}. Its samples before byte {} are used.",
                                           std::string(InFile(files[n], status).message()),
                                           inputs[n].position()));
  }
  return absl::OkStatus();
}

}  // namespace

bool IsPerfData(std::string_view start) {
  return start.starts_with(kPerfMagic) || start.starts_with(kBigEndianPerfMagic);
}

absl::StatusOr<Profile> ReadPerfData(Input& input, const ProcessFilter& filter,
                                     const StackOptions& stacks) {
  Profile profile;
  PerfRecords records(filter, stacks, profile);
  RETURN_IF_ERROR(ReadMainFile(input, records, profile));
  if (records.is_threaded()) {
    return absl::InvalidArgumentError(
        "it was recorded with --threads, so its samples are in the files beside it.\n"
        "  try: the whole folder");
  }
  records.Finish();
  return profile;
}

absl::StatusOr<Profile> ReadPerfFolder(const std::filesystem::path& folder,
                                       const ProcessFilter& filter, const StackOptions& stacks) {
  absl::StatusOr<Input> input = Input::Open(folder / "data");
  if (!input.ok() && !absl::IsNotFound(input.status())) return InFile("data", input.status());
  if (!input.ok() || !IsPerfData(input->Peek(kPerfMagic.size()))) {
    return absl::InvalidArgumentError(
        "it is a folder, and not one that perf recorded.\n  try: the profiles in it");
  }
  Profile profile;
  PerfRecords records(filter, stacks, profile);
  RETURN_IF_ERROR(ReadMainFile(*input, records, profile));
  ASSIGN_OR_RETURN(const auto files, ThreadFilesIn(folder));
  if (records.is_threaded() && files.empty()) {
    return absl::InvalidArgumentError(
        "it was recorded with --threads, but data.0 and the other files of samples are missing");
  }
  RETURN_IF_ERROR(MergeThreadFiles(files, records, profile));
  records.Finish();
  return profile;
}

}  // namespace typesight
