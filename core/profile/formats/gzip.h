#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace typesight {

inline bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

// Refuses what would come to more than `limit` bytes or than InflatedLimit, before inflating it.
absl::StatusOr<std::string> Gunzip(std::string_view bytes, size_t limit);

std::string Gzip(std::string_view bytes);

}  // namespace typesight
