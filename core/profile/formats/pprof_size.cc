#include "core/profile/formats/pprof_size.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>

#include "core/profile/formats/mapped_files.h"
#include "core/profile/formats/pprof.pb.h"

namespace typesight {
namespace {

// The pointer to an object, and what the allocator adds to it.
constexpr uint64_t kObjectOverhead = 24;

// Sums `size_of(number, contents)` over the fields of a message that have a length. The others
// grow at most fourfold.
uint64_t SumOverFields(std::string_view message, auto size_of) {
  enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(message.data()),
                                            static_cast<int>(message.size()));
  uint64_t sum = 0;
  while (const uint32_t tag = in.ReadTag()) {
    uint64_t ignored = 0;
    int size = 0;
    switch (tag & 7) {
      case kVarint:
        if (!in.ReadVarint64(&ignored)) return sum;
        break;
      case kFixed64:
      case kFixed32:
        if (!in.Skip((tag & 7) == kFixed64 ? 8 : 4)) return sum;
        break;
      case kLengthDelimited:
        if (!in.ReadVarintSizeAsInt(&size) || !in.Skip(size)) return sum;
        sum += size_of(tag >> 3, message.substr(in.CurrentPosition() - size, size));
        break;
      default:  // The start or end of a group, whose fields are counted as if they were outside it.
        break;
    }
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
