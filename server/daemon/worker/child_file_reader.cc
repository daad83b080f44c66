#include "server/daemon/worker/child_file_reader.h"

namespace typesight {
namespace {

// The first files, as many as fit in one argument of a program when each byte is escaped.
std::span<const std::filesystem::path> FirstBatch(std::span<const std::filesystem::path> files) {
  constexpr size_t kBatchBytes = 24 << 10;
  constexpr size_t kBytesBetweenPaths = 4;
  size_t count = 0;
  for (size_t bytes = 0; count < files.size() && bytes < kBatchBytes; ++count) {
    bytes += files[count].native().size() + kBytesBetweenPaths;
  }
  return files.first(count);
}

}  // namespace

std::vector<absl::StatusOr<FileIdentity>> ChildFileReader::Identify(
    std::span<const std::filesystem::path> files) const {
  std::vector<absl::StatusOr<FileIdentity>> identities;
  while (identities.size() < files.size()) {
    const auto batch = FirstBatch(files.subspan(identities.size()));
    const size_t end = identities.size() + batch.size();
    const absl::Status ending = worker_.Identify(batch, [&](absl::StatusOr<FileIdentity> identity) {
      if (identities.size() < end) identities.push_back(std::move(identity));
    });
    // The file that ended the child gets the blame, and the next child goes on after it.
    if (identities.size() < end) {
      identities.emplace_back(ending.ok() ? absl::InternalError("the child skipped it") : ending);
    }
  }
  return identities;
}

}  // namespace typesight
