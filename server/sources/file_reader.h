#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/elf/file_identity.h"

namespace typesight {

// What file_identity.h does, but in another process: a file in the operator's folders may be cut
// or written over while it is read. UNAVAILABLE says nothing about the file. Thread-safe.
class FileReader {
 public:
  virtual ~FileReader() = default;

  // One result for each file.
  virtual std::vector<absl::StatusOr<FileIdentity>> Identify(
      std::span<const std::filesystem::path> files) const = 0;

  virtual absl::Status CheckSameCode(std::span<const std::filesystem::path> files) const = 0;
};

}  // namespace typesight
