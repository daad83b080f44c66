#include "core/profile/formats/perf/perf_inflater.h"

#include <fmt/format.h>

#include <cstring>

#include "core/base/inflated_limit.h"

namespace typesight {

std::optional<Bytes> ForEachRecord(Bytes bytes, RecordVisitor visit) {
  while (bytes.size() >= sizeof(perf_event_header)) {
    const auto header = ByteReader(bytes).Fixed<perf_event_header>();
    if (header.size < sizeof(header)) return std::nullopt;
    if (header.size > bytes.size()) break;
    visit(header, bytes.subspan(sizeof(header), header.size - sizeof(header)));
    bytes = bytes.subspan(header.size);
  }
  return bytes;
}

absl::Status PerfInflater::Inflate(Bytes compressed, RecordVisitor visit) {
  constexpr size_t kBufferBytes = 256 << 10;  // A record is at most 64 KiB.
  if (!context_) {
    context_.reset(ZSTD_createDCtx());
    inflated_.resize(kBufferBytes);
  }
  compressed_bytes_ += compressed.size();
  ZSTD_inBuffer in{compressed.data(), compressed.size(), 0};
  for (bool was_full = false; in.pos < in.size || was_full;) {
    ZSTD_outBuffer out{inflated_.data(), inflated_.size(), inflated_size_};
    if (const size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
        ZSTD_isError(result)) {
      return absl::DataLossError(
          fmt::format("a compressed record is damaged ({})", ZSTD_getErrorName(result)));
    }
    was_full = out.pos == out.size;
    const std::optional<Bytes> rest = ForEachRecord(
        Bytes(inflated_).first(out.pos), [&](const perf_event_header& header, Bytes body) {
          // The copies of a stack in real samples shrink a thousandfold, but cost little to skip.
          inflated_work_ += sizeof(header) + body.size() / 64;
          visit(header, body);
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

}  // namespace typesight
