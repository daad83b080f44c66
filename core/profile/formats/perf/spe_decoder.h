// The packets of Arm's Statistical Profiling Extension, as the Architecture Reference Manual's
// chapter "Statistical Profiling Extension Sample Record Specification" defines them.
//
// The CPU follows one operation in every so many through its pipeline, and writes a record about
// it: a run of packets, of which the last is a timestamp or an end. A packet is a header of one or
// two bytes and a payload, whose size is in the header.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/base/byte_stream.h"

namespace typesight {

struct SpeRecord {
  // Bits of `events`.
  static constexpr uint64_t kLevel1Refill = 1 << 3;
  static constexpr uint64_t kTlbWalk = 1 << 5;
  static constexpr uint64_t kLastLevelMiss = 1 << 9;
  static constexpr uint64_t kRemoteAccess = 1 << 10;

  std::optional<uint64_t> instruction;
  bool is_kernel = false;
  bool accesses_memory = false;
  uint64_t data_address = 0;
  uint32_t latency = 0;  // In cycles, from dispatch to completion.
  uint64_t events = 0;
  std::optional<uint64_t> data_source;  // Of a load. Each maker of CPUs has its own numbers.
  std::optional<uint32_t> context;      // The thread's id, if the kernel keeps it in CONTEXTIDR.
  uint64_t timestamp = 0;               // In ticks of the system counter.
};

class SpeDecoder {
 public:
  // Visits the records that end in `bytes`. Returns how many bytes it took, which leaves out a
  // packet that is not all there.
  size_t Decode(Bytes bytes, absl::FunctionRef<void(const SpeRecord&)> visit);

  // Forgets a record that was begun.
  void Restart() {
    record_ = {};
    is_damaged_ = false;
  }

  uint64_t damaged_records() const { return damaged_records_; }

 private:
  void AddPacket(uint8_t header, unsigned index, uint64_t payload);

  SpeRecord record_;
  bool is_damaged_ = false;
  uint64_t damaged_records_ = 0;
};

}  // namespace typesight
