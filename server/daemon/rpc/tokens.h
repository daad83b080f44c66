#pragma once

#include <cstdint>
#include <filesystem>
#include <shared_mutex>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "server/service/catalog/call.h"

namespace typesight {

enum class Right : uint8_t { kQuery, kUpload, kDelete };

// The bearer tokens of a file with lines like "TOKEN query,upload". Only their hashes are kept, so
// that no comparison's time gives one away, and no error quotes a line. Thread-safe.
class Tokens {
 public:
  explicit Tokens(std::filesystem::path file) : file_(std::move(file)) {}

  // After an error, the tokens are those from before.
  absl::Status Reload();

  // `authorization` is the header's value, or empty.
  absl::StatusOr<Caller> Check(std::string_view authorization, Right right) const;

 private:
  using RightsByHash = absl::flat_hash_map<std::string, uint32_t>;

  const std::filesystem::path file_;
  mutable std::shared_mutex mutex_;
  RightsByHash rights_;
};

}  // namespace typesight
