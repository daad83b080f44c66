#include "server/service/queries/lean_pprof.h"

#include <fmt/format.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/gzip_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <optional>

#include "core/base/status_macros.h"
#include "core/profile/formats/gzip.h"
#include "core/profile/formats/pprof_size.h"

namespace typesight {
namespace {

namespace io = google::protobuf::io;
using google::protobuf::internal::WireFormatLite;

constexpr uint32_t kSampleTag = WireFormatLite::MakeTag(pprof::Profile::kSampleFieldNumber,
                                                        WireFormatLite::WIRETYPE_LENGTH_DELIMITED);

absl::Status NotPprof() {
  return absl::InvalidArgumentError("it is not a pprof profile, or is cut short");
}

// Gives `visit` each field of a profile with its tag, and if it is a sample also its contents.
absl::Status ForEachRecord(
    std::string_view profile,
    absl::FunctionRef<absl::Status(std::string_view, std::optional<std::string_view>)> visit) {
  io::CodedInputStream in(reinterpret_cast<const uint8_t*>(profile.data()),
                          static_cast<int>(profile.size()));
  for (size_t start = 0; start < profile.size(); start = in.CurrentPosition()) {
    const uint32_t tag = in.ReadTag();
    int size = 0;
    if (tag == kSampleTag ? !in.ReadVarintSizeAsInt(&size) || !in.Skip(size)
                          : !WireFormatLite::SkipField(&in, tag)) {
      return NotPprof();
    }
    const std::string_view record = profile.substr(start, in.CurrentPosition() - start);
    RETURN_IF_ERROR(visit(record, tag == kSampleTag
                                      ? std::optional(record.substr(record.size() - size))
                                      : std::nullopt));
  }
  return absl::OkStatus();
}

// What a gzip stream says that it inflates to.
uint64_t StatedSize(std::string_view gzip) {
  uint32_t size = 0;
  if (gzip.size() > sizeof(size))
    gzip.copy(reinterpret_cast<char*>(&size), sizeof(size), gzip.size() - sizeof(size));
  return size;
}

}  // namespace

absl::StatusOr<LeanPprof> LeanPprof::Parse(std::string_view bytes, const Call& call) {
  LeanPprof profile;
  profile.plain_ = bytes;
  if (IsGzip(bytes)) {
    if (StatedSize(bytes) <= PprofFile::kMaxBytes) RETURN_IF_ERROR(call.Reserve(StatedSize(bytes)));
    ASSIGN_OR_RETURN(std::string inflated, Gunzip(bytes, PprofFile::kMaxBytes));
    profile.inflated_ = std::make_unique<const std::string>(std::move(inflated));
    profile.plain_ = *profile.inflated_;
  }
  if (profile.plain_.size() > PprofFile::kMaxBytes) return PprofFile::Parse(bytes).status();
  RETURN_IF_ERROR(profile.ParseTables(call));
  RETURN_IF_ERROR(profile.SurveySamples(call));
  // The result is there twice as its string grows, and once more in the reply.
  const uint64_t bytes_of_labels = IsGzip(bytes) ? 3 : 24;
  RETURN_IF_ERROR(call.Reserve(3 * (bytes.size() + profile.sample_count_ * bytes_of_labels)));
  return profile;
}

absl::Status LeanPprof::ParseTables(const Call& call) {
  size_t table_bytes = 0;
  uint64_t parsed_bytes = 0;
  std::string_view longest_sample;
  RETURN_IF_ERROR(ForEachRecord(plain_, [&](std::string_view record, auto sample) {
    if (sample) {
      ++sample_count_;
      if (record.size() > longest_sample.size()) longest_sample = record;
    } else {
      table_bytes += record.size();
      parsed_bytes += ParsedSizeOfPprof(record);
    }
    return absl::OkStatus();
  }));
  // At worst it is all empty labels.
  constexpr uint64_t kGrowthOfSample = 40;
  parsed_bytes += longest_sample.size() * kGrowthOfSample;
  if (parsed_bytes > PprofFile::kMaxParsedBytes) {
    return absl::OutOfRangeError(fmt::format(
        "it has so many records that reading it would take more than the limit of {} MiB",
        PprofFile::kMaxParsedBytes >> 20));
  }
  // Twice, for the look-up tables beside the messages.
  RETURN_IF_ERROR(call.Reserve(2 * (table_bytes + parsed_bytes)));

  std::string tables;
  tables.reserve(table_bytes);
  RETURN_IF_ERROR(ForEachRecord(plain_, [&](std::string_view record, auto sample) {
    if (!sample) tables += record;
    return absl::OkStatus();
  }));
  ASSIGN_OR_RETURN(tables_, PprofFile::Parse(tables));
  return absl::OkStatus();
}

absl::Status LeanPprof::SurveySamples(const Call& call) {
  pprof::Profile& message = tables_.message();
  is_leaf_.resize(message.location_size());
  auto& is_used = *message.add_sample()->mutable_value();
  is_used.Resize(message.sample_type_size(), 0);
  return ForEachSample(call, [&](const pprof::Sample& sample) {
    if (const std::optional<int> leaf = tables_.LeafOf(sample)) is_leaf_[*leaf] = true;
    for (int n = 0; n < std::min(sample.value_size(), is_used.size()); ++n) {
      if (sample.value(n) != 0) is_used[n] = 1;
    }
  });
}

absl::Status LeanPprof::ForEachSample(const Call& call,
                                      absl::FunctionRef<void(pprof::Sample&)> visit) const {
  constexpr uint64_t kSamplesBetweenChecks = 100'000;
  pprof::Sample parsed;
  uint64_t count = 0;
  return ForEachRecord(plain_, [&](std::string_view, std::optional<std::string_view> sample) {
    if (!sample) return absl::OkStatus();
    if (!parsed.ParseFromArray(sample->data(), static_cast<int>(sample->size()))) return NotPprof();
    visit(parsed);
    return ++count % kSamplesBetweenChecks == 0 ? call.Check() : absl::OkStatus();
  });
}

absl::StatusOr<std::string> LeanPprof::Write(const Call& call,
                                             absl::FunctionRef<void(pprof::Sample&)> edit) && {
  std::string result;
  io::StringOutputStream bytes(&result);
  // libdeflate is faster at any one level, but needs all of the plain bytes at once.
  std::optional<io::GzipOutputStream> gzip;
  io::GzipOutputStream::Options options;
  options.compression_level = 3;
  if (inflated_) gzip.emplace(&bytes, options);
  {
    io::CodedOutputStream out(gzip ? static_cast<io::ZeroCopyOutputStream*>(&*gzip) : &bytes);
    RETURN_IF_ERROR(ForEachSample(call, [&](pprof::Sample& sample) {
      edit(sample);
      out.WriteTag(kSampleTag);
      out.WriteVarint64(sample.ByteSizeLong());
      sample.SerializeWithCachedSizes(&out);
    }));
    tables_.message().clear_sample();
    tables_.message().SerializeToCodedStream(&out);
  }
  gzip.reset();
  return result;
}

}  // namespace typesight
