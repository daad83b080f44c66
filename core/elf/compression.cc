#include "core/elf/compression.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include <memory>

namespace typesight {

std::optional<size_t> Inflate(Compression method, Bytes input, std::span<uint8_t> output) {
  size_t written = 0;
  bool succeeded = false;
  switch (method) {
    case Compression::kZlib: {
      const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
          libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
      succeeded =
          inflater != nullptr &&
          libdeflate_zlib_decompress(inflater.get(), input.data(), input.size(), output.data(),
                                     output.size(), &written) == LIBDEFLATE_SUCCESS;
      break;
    }
    case Compression::kZstd:
      written = ZSTD_decompress(output.data(), output.size(), input.data(), input.size());
      succeeded = ZSTD_isError(written) == 0;
      break;
    case Compression::kXz: {
      uint64_t memory_limit = 128 << 20;  // Twice what `xz -9` needs.
      size_t read = 0;
      succeeded =
          lzma_stream_buffer_decode(&memory_limit, 0, nullptr, input.data(), &read, input.size(),
                                    output.data(), &written, output.size()) == LZMA_OK;
      break;
    }
  }
  return succeeded ? std::optional(written) : std::nullopt;
}

}  // namespace typesight
