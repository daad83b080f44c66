#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/elf/binary_files.h"

namespace typesight {

struct IndexOptions {
  int threads = 1;
  // Told how far a phase has come, from 0 to 1, by one thread at a time.
  std::function<void(std::string_view phase, double done)> progress;
};

// Reads and analyses a binary, and writes its index to `output`, whole or not at all. The bytes
// do not depend on the number of threads.
absl::Status BuildIndex(const BinaryFiles& files, const std::filesystem::path& output,
                        const IndexOptions& options);

// A short name, safe in a path, that changes whenever the index of these files would: with the
// files, the format and the analysis. It does not read them in full.
absl::StatusOr<std::string> IndexKey(const BinaryFiles& files);

}  // namespace typesight
