#include "core/profile/formats/gzip.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <cstdint>
#include <cstring>
#include <memory>

#include "core/base/inflated_limit.h"

namespace typesight {

absl::StatusOr<std::string> Gunzip(std::string_view bytes, size_t limit) {
  constexpr uint64_t kBestRatio = 1032;  // Of DEFLATE.
  absl::Status damaged = absl::InvalidArgumentError("its gzip stream is cut short or damaged");
  uint32_t size = 0;
  if (bytes.size() < sizeof(size)) return damaged;
  std::memcpy(&size, bytes.end() - sizeof(size), sizeof(size));
  if (size > kBestRatio * bytes.size()) return damaged;
  if (size > limit) {
    return absl::InvalidArgumentError(
        fmt::format("it is cut short, or inflates to more than the limit of {} MiB", limit >> 20));
  }
  if (size > InflatedLimit(bytes.size())) {
    return absl::InvalidArgumentError(fmt::format(
        "it is cut short, or would inflate from {} to {} bytes, which is not credible.\n"
        "  try: gunzip, if you trust it",
        bytes.size(), size));
  }
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string plain(size, '\0');
  size_t consumed = 0;
  const libdeflate_result result = libdeflate_gzip_decompress_ex(
      inflater.get(), bytes.data(), bytes.size(), plain.data(), plain.size(), &consumed, nullptr);
  if (result != LIBDEFLATE_SUCCESS || consumed != bytes.size()) return damaged;
  return plain;
}

std::string Gzip(std::string_view bytes) {
  constexpr int kLevel = 6;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> deflater(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  std::string packed(libdeflate_gzip_compress_bound(deflater.get(), bytes.size()), '\0');
  packed.resize(libdeflate_gzip_compress(deflater.get(), bytes.data(), bytes.size(), packed.data(),
                                         packed.size()));
  return packed;
}

}  // namespace typesight
