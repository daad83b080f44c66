#pragma once

#include "server/daemon/worker/worker.h"
#include "server/sources/file_reader.h"

namespace typesight {

// Reads the files of the operator's folders in sandboxed children, many files to a child.
class ChildFileReader final : public FileReader {
 public:
  explicit ChildFileReader(WorkerOptions options) : worker_(std::move(options), /*scratch=*/{}) {}

  std::vector<absl::StatusOr<FileIdentity>> Identify(
      std::span<const std::filesystem::path> files) const override;

  absl::Status CheckSameCode(std::span<const std::filesystem::path> files) const override {
    return worker_.CheckSameCode(files);
  }

 private:
  const Worker worker_;
};

}  // namespace typesight
