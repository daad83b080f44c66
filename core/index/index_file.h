// The container of an index: a list of tables, checked against damage.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/byte_stream.h"
#include "core/base/file_descriptor.h"
#include "core/base/mapping.h"

namespace typesight {

// Writes an index file table by table. Until it is committed, it leaves nothing behind.
class IndexFileWriter {
 public:
  IndexFileWriter(const std::filesystem::path& path, uint32_t version, size_t table_count);
  ~IndexFileWriter();

  // A failure is kept for Commit.
  void Append(Bytes table);

  // Replaces the path in one step, once all tables are there.
  absl::Status Commit();

 private:
  void WriteAt(uint64_t offset, Bytes bytes);

  const std::filesystem::path path_;
  const uint32_t version_;
  std::string temporary_;  // Empty once there is no such file.
  FileDescriptor file_;
  int error_ = 0;  // The first errno.
  uint64_t end_;
  std::vector<uint64_t> sizes_;
  std::vector<uint64_t> piece_hashes_;
};

// A mapped index file. Immutable, and so thread-safe.
class IndexFile {
 public:
  // Fails with DATA_LOSS if the file is damaged, cut short or of another version.
  static absl::StatusOr<IndexFile> Open(const std::filesystem::path& path, uint32_t version);

  size_t table_count() const { return tables_.size(); }
  Bytes table(size_t position) const { return tables_[position]; }  // Aligned to 64 bytes.
  uint64_t size() const { return mapping_.bytes().size(); }
  bool HasLostPages() const { return mapping_.HasLostPages(); }

 private:
  Mapping mapping_;
  std::vector<Bytes> tables_;
};

}  // namespace typesight
