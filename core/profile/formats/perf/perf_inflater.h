#pragma once

#include <linux/perf_event.h>
#include <zstd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/base/byte_stream.h"

namespace typesight {

using RecordVisitor = absl::FunctionRef<void(const perf_event_header& header, Bytes body)>;

// Calls `visit` for each whole record at the start of `bytes`. Returns the rest, or nothing if a
// record is damaged.
std::optional<Bytes> ForEachRecord(Bytes bytes, RecordVisitor visit);

// Undoes `perf record -z`. One zstd stream runs through all compressed records of a file, and a
// record may straddle two of them.
class PerfInflater {
 public:
  // Visits the records that these bytes complete.
  absl::Status Inflate(Bytes compressed, RecordVisitor visit);

 private:
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_ = {nullptr, ZSTD_freeDCtx};
  std::vector<uint8_t> inflated_;
  size_t inflated_size_ = 0;
  uint64_t compressed_bytes_ = 0;
  uint64_t inflated_work_ = 0;
};

}  // namespace typesight
