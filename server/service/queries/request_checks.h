// Refuses requests that are beyond the limits in proto/limits.h.
#pragma once

#include <fmt/format.h>

#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/build_id.h"
#include "proto/limits.h"

namespace typesight {

inline absl::Status CheckCount(size_t count, size_t limit, std::string_view things) {
  if (count <= limit) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("the request has {} {}, and the limit is {}: split it", count, things, limit));
}

// Bounds a description of types or variables, which a small binary could make vast by using one
// long name or one nested type over and over.
class ReplyBudget {
 public:
  template <typename Message>
  absl::Status Spend(const Message& part) {
    spent_ += sizeof(part) + part.ByteSizeLong();
    if (spent_ <= kLimit) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        fmt::format("the description is larger than the limit of {} MiB", kLimit >> 20));
  }

 private:
  static constexpr size_t kLimit = 64 << 20;
  size_t spent_ = 0;
};

// The id is empty if the bytes are all zero.
inline absl::StatusOr<BuildId> CheckBuildId(std::string_view bytes) {
  if (bytes.size() <= kMaxBuildIdBytes) return BuildId::FromBytes(bytes);
  return absl::InvalidArgumentError(
      fmt::format("a build-id has {} bytes, and the limit is {}", bytes.size(), kMaxBuildIdBytes));
}

inline absl::StatusOr<BuildId> RequireBuildId(std::string_view bytes) {
  absl::StatusOr<BuildId> id = CheckBuildId(bytes);
  if (id.ok() && id->empty()) return absl::InvalidArgumentError("the build-id is empty");
  return id;
}

}  // namespace typesight
