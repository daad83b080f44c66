#include "server/daemon/fleet/upload.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "core/base/status_macros.h"
#include "server/daemon/fleet/inventory.h"
#include "server/service/queries/request_checks.h"

namespace typesight {
namespace {

constexpr size_t kSha256Bytes = 32;

absl::Status NoHeader() {
  return absl::InvalidArgumentError("an upload starts with a header that has a 32-byte SHA-256");
}

v1::UploadResponse ReplyFor(Contents contents, bool is_stored) {
  v1::UploadResponse reply;
  AddPieces(contents, *reply.mutable_pieces());
  reply.set_stored(is_stored);
  return reply;
}

}  // namespace

// Errors speak of a file by its name.
std::filesystem::path Upload::path() const { return staging_->path() / "the file"; }

absl::Status Upload::WrongSize() const {
  return absl::DataLossError(
      fmt::format("{} bytes came, and the header says {}", received_, header_.size()));
}

absl::StatusOr<Upload::Reply> Upload::Begin(const Call& call,
                                            const v1::UploadRequest::Header& header) {
  if (header.sha256().size() != kSha256Bytes) return NoHeader();
  header_ = header;
  ASSIGN_OR_RETURN(id_, RequireBuildId(header.build_id()));
  if (header.size() > intake_.max_file_size()) {
    return absl::ResourceExhaustedError(
        fmt::format("the file has {} bytes, and the limit is {} (--max-file-size)", header.size(),
                    intake_.max_file_size()));
  }
  if (!slot_.emplace(intake_.slots(), call.caller).TryGrow(1)) {
    return absl::ResourceExhaustedError(
        fmt::format("this caller's share of {} uploads at once is taken (--max-uploads){}",
                    intake_.slots().capacity(), kTryAgain));
  }
  ASSIGN_OR_RETURN(const std::optional<Contents> stored, intake_.AlreadyStored(id_, header));
  if (stored) return ReplyFor(*stored, /*is_stored=*/false);

  ASSIGN_OR_RETURN(ScratchDir staging, intake_.NewStaging());
  staging_.emplace(std::move(staging));
  RETURN_IF_ERROR(intake_.CheckRoom(staging_->path(), header.size()));
  ASSIGN_OR_RETURN(file_, OpenFile(path(), O_WRONLY | O_CREAT | O_EXCL));
  return Reply();
}

absl::StatusOr<Upload::Reply> Upload::Add(const Call& call, const v1::UploadRequest& part) {
  if (!staging_) return Begin(call, part.header());
  if (part.has_header()) return absl::InvalidArgumentError("an upload has only one header");
  // Others may have filled the disk since the header came.
  RETURN_IF_ERROR(intake_.CheckRoom(staging_->path(), header_.size() - received_));
  received_ += part.chunk().size();
  if (received_ > header_.size()) return WrongSize();
  checksum_.Add(part.chunk());
  if (!WriteAll(file_.get(), part.chunk())) return FileError("write", path().filename());
  return Reply();
}

absl::StatusOr<Upload::Reply> Upload::Finish(const Call& call) {
  if (!staging_) return NoHeader();
  if (received_ != header_.size()) return WrongSize();
  if (std::move(checksum_).Finish() != header_.sha256()) {
    return absl::DataLossError("the file does not have the SHA-256 that the header says");
  }
  SourceFile file = {.source = FileSource::kUpload, .size = received_, .path = path()};
  ASSIGN_OR_RETURN(file.traits, intake_.Judge(id_, file.path));
  ASSIGN_OR_RETURN(const bool is_stored, intake_.Commit(call, id_, file, header_.sha256()));
  return ReplyFor(file.traits.contents, is_stored);
}

}  // namespace typesight
