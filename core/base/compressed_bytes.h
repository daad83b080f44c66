#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/byte_stream.h"

namespace typesight {

// Bytes that are stored in compressed blocks. A block is inflated when it is first asked for, and
// stays. Thread-safe.
class CompressedBytes {
 public:
  static constexpr size_t kBlockSize = 64 << 10;

  // What Open takes.
  static std::vector<uint8_t> Compress(Bytes bytes);

  // Borrows `stored`. Fails with DATA_LOSS if its list of blocks does not fit it.
  static absl::StatusOr<std::unique_ptr<const CompressedBytes>> Open(Bytes stored);

  // Where the bytes are, once they are loaded. Until then their memory is not touched.
  Bytes bytes() const { return {inflated_.get(), size_}; }

  // The part must lie within `bytes()`.
  void Load(size_t start, size_t size) const;

 private:
  void Inflate(size_t block) const;

  std::vector<Bytes> blocks_;
  size_t size_ = 0;
  std::unique_ptr<uint8_t[]> inflated_;
  mutable std::vector<std::atomic<bool>> is_loaded_;
  mutable std::mutex mutex_;
};

}  // namespace typesight
