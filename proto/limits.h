// What one request may hold. docs/api.md lists these limits; the client library keeps within them.
#pragma once

#include <cstddef>
#include <string_view>

namespace typesight {

inline constexpr size_t kMaxBatchAddresses = 4'000'000;
inline constexpr size_t kMaxBatchGroups = 10'000;
inline constexpr size_t kMaxBatchNames = 1'000'000;
inline constexpr size_t kMaxCallersFollowed = 8;
inline constexpr size_t kMaxFormParts = 1'000;
inline constexpr size_t kMaxReplyFrames = 32'000'000;
inline constexpr size_t kMaxBuildIdsPerPage = 1'000;
inline constexpr size_t kMaxBuildIdBytes = 64;
inline constexpr int kMaxRequestBytes = 64 << 20;

// Ends the message of a RESOURCE_EXHAUSTED that is due to other calls, and so will pass.
inline constexpr std::string_view kTryAgain = "; try again shortly";

}  // namespace typesight
