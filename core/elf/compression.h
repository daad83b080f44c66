// Compressed bytes. What would grow beyond all reason is refused.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/base/byte_stream.h"
#include "core/base/inflated_limit.h"

namespace typesight {

enum class Compression : uint8_t { kZlib, kZstd, kXz };

// Returns the bytes written. Empty if `input` is damaged or does not fit.
std::optional<size_t> Inflate(Compression method, Bytes input, std::span<uint8_t> output);

}  // namespace typesight
