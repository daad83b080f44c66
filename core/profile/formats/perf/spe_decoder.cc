#include "core/profile/formats/perf/spe_decoder.h"

#include "core/base/bits.h"

namespace typesight {
namespace {

// A kind of packet: the headers whose bits under `mask` are `bits`.
struct SpeHeader {
  uint8_t mask;
  uint8_t bits;

  bool Matches(uint8_t header) const { return (header & mask) == bits; }
};

constexpr uint8_t kSpePadding = 0x00;
constexpr uint8_t kSpeEnd = 0x01;
constexpr uint8_t kSpeFirstWithPayload = 0x40;
constexpr uint8_t kSpeLoadOrStore = 0x49;
constexpr uint8_t kSpeTimestamp = 0x71;
constexpr SpeHeader kSpeExtension = {0xfc, 0x20};  // Has two more bits of the next header's index.
constexpr SpeHeader kSpeEvents = {0xcf, 0x42};
constexpr SpeHeader kSpeDataSource = {0xcf, 0x43};
constexpr SpeHeader kSpeContext = {0xfc, 0x64};
constexpr SpeHeader kSpeCounter = {0xf8, 0x98};
constexpr SpeHeader kSpeAddress = {0xf8, 0xb0};

constexpr unsigned kInstructionAddressIndex = 0;
constexpr unsigned kDataAddressIndex = 2;
constexpr unsigned kTotalLatencyIndex = 0;

// The top byte holds the exception level or the pointer's tag. In the address it repeats bit 55.
uint64_t VirtualAddressIn(uint64_t payload) { return SignExtend(payload, 56); }

}  // namespace

size_t SpeDecoder::Decode(Bytes bytes, absl::FunctionRef<void(const SpeRecord&)> visit) {
  for (ByteReader reader(bytes); !reader.done();) {
    const size_t start = bytes.size() - reader.rest().size();
    auto header = reader.Fixed<uint8_t>();
    unsigned index = 0;
    if (kSpeExtension.Matches(header)) {
      index = (header & 3) << 3;
      header = reader.Fixed<uint8_t>();
    }
    const bool has_payload = header >= kSpeFirstWithPayload;
    const uint64_t payload = has_payload ? reader.Sized(size_t{1} << (header >> 4 & 3)) : 0;
    if (reader.overran()) return start;

    if (header == kSpeEnd || header == kSpeTimestamp) {
      record_.timestamp = payload;
      if (is_damaged_) {
        ++damaged_records_;
      } else {
        visit(record_);
      }
      Restart();
    } else if (has_payload) {
      AddPacket(header, index | (header & 7), payload);
    } else if (header != kSpePadding) {
      is_damaged_ = true;
    }
  }
  return bytes.size();
}

// Later versions of the architecture add packets, which are passed over.
void SpeDecoder::AddPacket(uint8_t header, unsigned index, uint64_t payload) {
  if (kSpeAddress.Matches(header) && index == kInstructionAddressIndex) {
    record_.instruction = VirtualAddressIn(payload);
    record_.is_kernel = (payload >> 61 & 3) != 0;
  } else if (kSpeAddress.Matches(header) && index == kDataAddressIndex) {
    record_.data_address = VirtualAddressIn(payload);
  } else if (kSpeCounter.Matches(header) && index == kTotalLatencyIndex) {
    record_.latency = payload;
  } else if (header == kSpeLoadOrStore) {
    record_.accesses_memory = true;
  } else if (kSpeEvents.Matches(header)) {
    record_.events = payload;
  } else if (kSpeDataSource.Matches(header)) {
    record_.data_source = payload;
  } else if (kSpeContext.Matches(header)) {
    record_.context = payload;
  }
}

}  // namespace typesight
