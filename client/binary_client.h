// The client of the calls that change or list what a daemon holds.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/connection.h"

namespace typesight {

// Build-ids are raw bytes. Each call is tried again while the daemon is unavailable. Thread-safe.
class BinaryClient {
 public:
  explicit BinaryClient(Connection connection,
                        std::chrono::milliseconds retry_for = std::chrono::seconds(30))
      : connection_(std::move(connection)), retry_for_(retry_for) {}

  absl::StatusOr<std::vector<v1::BinaryInfo>> List() const;

  absl::StatusOr<std::vector<v1::Piece>> FindMissing(const std::string& build_id) const;

  // Returns once the file is durable. One that the daemon already has is not sent in full.
  // `progress` is told the share that has been sent.
  absl::StatusOr<v1::UploadResponse> Upload(const std::string& build_id,
                                            const std::filesystem::path& file,
                                            const std::function<void(double)>& progress = {}) const;

  // Returns whether there was anything to delete.
  absl::StatusOr<bool> Delete(const std::string& build_id) const;

  // Deletes the binaries that nobody has asked about or uploaded for `days`, or only lists them.
  absl::StatusOr<v1::DeleteUnusedResponse> DeleteUnused(uint32_t days, bool is_dry_run) const;

 private:
  Connection connection_;
  std::chrono::milliseconds retry_for_;
};

}  // namespace typesight
