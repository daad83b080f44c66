#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/sources/object_store.h"

namespace typesight {

struct S3Options {
  std::string endpoint;
  std::string region = "us-east-1";
  uint64_t part_bytes = 256 << 20;  // Larger files are sent in parts. S3 needs at least 5 MiB.
};

// The store at "s3://BUCKET" or "s3://BUCKET/PREFIX". Uploads are staged under `staging`.
absl::StatusOr<std::unique_ptr<ObjectStore>> S3Store(const std::string& url,
                                                     const S3Options& options,
                                                     const std::filesystem::path& staging);

}  // namespace typesight
