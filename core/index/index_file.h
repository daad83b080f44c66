// The container of an index: a list of tables, checked against damage.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/byte_stream.h"
#include "core/base/mapping.h"

namespace typesight {

// Replaces `path` in one step, or fails and leaves nothing behind.
absl::Status WriteIndexFile(const std::filesystem::path& path, uint32_t version,
                            std::span<const Bytes> tables);

// A mapped index file. Immutable, and so thread-safe.
class IndexFile {
 public:
  // Fails with DATA_LOSS if the file is damaged, cut short or of another version.
  static absl::StatusOr<IndexFile> Open(const std::filesystem::path& path, uint32_t version);

  size_t table_count() const { return tables_.size(); }
  Bytes table(size_t position) const { return tables_[position]; }  // Aligned to 64 bytes.
  uint64_t size() const { return mapping_.bytes().size(); }

 private:
  Mapping mapping_;
  std::vector<Bytes> tables_;
};

}  // namespace typesight
