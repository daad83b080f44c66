// What is stored is the inflated size and then each block, as its size and a zstd frame. The sizes
// are LEB128 numbers.
#include "core/base/compressed_bytes.h"

#include <zstd.h>

#include <algorithm>
#include <new>
#include <stdexcept>

namespace typesight {
namespace {

// The fastest, since a cold build waits for it.
constexpr int kCompressionLevel = 1;

size_t BlocksFor(uint64_t size) {
  return size / CompressedBytes::kBlockSize + (size % CompressedBytes::kBlockSize != 0 ? 1 : 0);
}

auto BlockOf(auto bytes, size_t block) {
  const auto rest = bytes.subspan(block * CompressedBytes::kBlockSize);
  return rest.first(std::min(rest.size(), CompressedBytes::kBlockSize));
}

}  // namespace

std::vector<uint8_t> CompressedBytes::Compress(Bytes bytes) {
  const std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                   ZSTD_freeCCtx);
  std::vector<uint8_t> frame(ZSTD_compressBound(std::min(bytes.size(), kBlockSize)));
  std::vector<uint8_t> stored;
  stored.reserve(bytes.size());  // What is not used is not touched.
  ByteWriter(stored).Unsigned(bytes.size());
  for (size_t number = 0; number < BlocksFor(bytes.size()); ++number) {
    const Bytes block = BlockOf(bytes, number);
    const size_t size = ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), block.data(),
                                          block.size(), kCompressionLevel);
    if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // The frame has room for any block.
    ByteWriter(stored).Unsigned(size);
    stored.insert(stored.end(), frame.data(), frame.data() + size);
  }
  return stored;
}

absl::StatusOr<std::unique_ptr<const CompressedBytes>> CompressedBytes::Open(Bytes stored) {
  ByteReader reader(stored);
  const uint64_t size = reader.Unsigned();
  auto opened = std::make_unique<CompressedBytes>();
  while (opened->blocks_.size() < BlocksFor(size) && !reader.overran()) {
    opened->blocks_.push_back(reader.Take(reader.Unsigned()));
  }
  if (reader.overran() || !reader.done()) {
    return absl::DataLossError("a compressed table does not have the blocks that it lists");
  }
  opened->size_ = size;
  opened->inflated_.reset(new (std::nothrow) uint8_t[size]);
  if (opened->inflated_ == nullptr) return absl::ResourceExhaustedError("no memory for an index");
  opened->is_loaded_ = std::vector<std::atomic<bool>>(opened->blocks_.size());
  return opened;
}

void CompressedBytes::Load(size_t start, size_t size) const {
  for (size_t block = start / kBlockSize; block < BlocksFor(start + size); ++block) {
    if (!is_loaded_[block].load(std::memory_order_acquire)) Inflate(block);
  }
}

// Damage is found before, by the checksum of the file.
void CompressedBytes::Inflate(size_t block) const {
  const std::lock_guard lock(mutex_);
  if (is_loaded_[block]) return;
  const std::span<uint8_t> output = BlockOf(std::span(inflated_.get(), size_), block);
  const size_t size =
      ZSTD_decompress(output.data(), output.size(), blocks_[block].data(), blocks_[block].size());
  if (size != output.size()) throw std::runtime_error("a block of an index does not inflate");
  is_loaded_[block].store(true, std::memory_order_release);
}

}  // namespace typesight
