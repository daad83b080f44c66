#include "core/profile/formats/pprof_size.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>

#include "core/profile/formats/perf_modules.h"
#include "core/profile/formats/pprof.pb.h"

namespace typesight {
namespace {

// The pointer to an object, and what the allocator adds to it.
constexpr uint64_t kObjectOverhead = 24;

// Sums `size_of(number, contents)` over the fields of a message that have a length. The others
// grow at most fourfold.
uint64_t SumOverFields(std::string_view message, auto size_of) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(message.data()),
                                            static_cast<int>(message.size()));
  uint64_t sum = 0;
  while (const uint32_t tag = in.ReadTag()) {
    if (Wire::GetTagWireType(tag) != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (!Wire::SkipField(&in, tag)) break;
      continue;
    }
    int size = 0;
    if (!in.ReadVarintSizeAsInt(&size) || !in.Skip(size)) break;
    sum += size_of(Wire::GetTagFieldNumber(tag), message.substr(in.CurrentPosition() - size, size));
  }
  return sum;
}

uint64_t SizeInSample(int field, std::string_view contents) {
  if (field == pprof::Sample::kLabelFieldNumber) return kObjectOverhead + sizeof(pprof::Label);
  const auto ends_number = [](uint8_t byte) { return byte < 0x80; };
  return sizeof(uint64_t) * std::ranges::count_if(contents, ends_number);
}

uint64_t SizeInLocation(int /*field*/, std::string_view /*contents*/) {
  return kObjectOverhead + sizeof(pprof::Line);
}

uint64_t SizeInProfile(int field, std::string_view contents) {
  switch (field) {
    case pprof::Profile::kSampleFieldNumber:
      return kObjectOverhead + sizeof(pprof::Sample) + SumOverFields(contents, SizeInSample);
    case pprof::Profile::kLocationFieldNumber:
      return kObjectOverhead + sizeof(pprof::Location) + SumOverFields(contents, SizeInLocation);
    case pprof::Profile::kMappingFieldNumber:
      return kLongestPath;  // Many mappings may share one string, and each module has a copy.
    default:
      return kObjectOverhead + sizeof(pprof::Function) + contents.size();
  }
}

}  // namespace

uint64_t ParsedSizeOfPprof(std::string_view bytes) { return SumOverFields(bytes, SizeInProfile); }

}  // namespace typesight
