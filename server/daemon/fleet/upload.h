#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "proto/checksum.h"
#include "server/daemon/fleet/intake.h"

namespace typesight {

// One call of Upload, which receives a file part by part and needs no thread in between. What it
// has received goes with it. One thread at a time uses it.
class Upload {
 public:
  using Reply = std::optional<v1::UploadResponse>;  // Empty while more parts are wanted.

  explicit Upload(Intake& intake) : intake_(intake) {}

  absl::StatusOr<Reply> Add(const Call& call, const v1::UploadRequest& part);

  // After the last part.
  absl::StatusOr<Reply> Finish(const Call& call);

 private:
  absl::StatusOr<Reply> Begin(const Call& call, const v1::UploadRequest::Header& header);
  std::filesystem::path path() const;
  absl::Status WrongSize() const;

  Intake& intake_;
  std::optional<FairShare::Claim> slot_;
  v1::UploadRequest::Header header_;
  BuildId id_;
  std::optional<ScratchDir> staging_;
  FileDescriptor file_;
  Sha256 checksum_;
  uint64_t received_ = 0;
};

}  // namespace typesight
