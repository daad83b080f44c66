#include "client/binary_client.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <fstream>

#include "client/retry.h"
#include "core/base/status_macros.h"
#include "proto/checksum.h"
#include "typesight/v1/binary_service.grpc.pb.h"

namespace typesight {
namespace {

using BinaryStub = v1::BinaryService::Stub;

constexpr size_t kChunkBytes = 1 << 20;

// An upload may take as long as any call, and then as long as its bytes need at this rate.
constexpr uint64_t kSlowestBytesPerSecond = 100'000;

// Passes on a file in chunks until `take` returns false.
absl::Status ReadChunks(const std::filesystem::path& path,
                        absl::FunctionRef<bool(const std::string&)> take) {
  std::ifstream file(path, std::ios::binary);
  std::string chunk(kChunkBytes, '\0');
  while (file.read(chunk.data(), kChunkBytes) || file.gcount() > 0) {
    chunk.resize(file.gcount());
    if (!take(chunk) || file.eof()) return absl::OkStatus();
  }
  return file.eof() ? absl::OkStatus() : absl::ErrnoToStatus(errno, "cannot read " + path.string());
}

void Prepare(const Connection& connection, std::string_view build_id, grpc::ClientContext& context,
             std::chrono::seconds extra_time = {}) {
  context.set_deadline(std::chrono::system_clock::now() + connection.call_timeout() + extra_time);
  connection.AddHeaders(build_id, context);
}

template <typename Request, typename Response>
absl::StatusOr<Response> CallWithRetries(
    const Connection& connection, std::chrono::milliseconds retry_for, std::string_view build_id,
    grpc::Status (BinaryStub::*method)(grpc::ClientContext*, const Request&, Response*),
    const Request& request) {
  BinaryStub stub(connection.channel());
  Response response;
  RETURN_IF_ERROR(Retry(retry_for, [&] {
    grpc::ClientContext context;
    Prepare(connection, build_id, context);
    return connection.Translate((stub.*method)(&context, request, &response));
  }));
  return response;
}

// Asks with the header alone, which a daemon that wants the file answers with DATA_LOSS.
absl::Status SendHeader(const Connection& connection, const v1::UploadRequest::Header& header,
                        v1::UploadResponse& response) {
  grpc::ClientContext context;
  Prepare(connection, header.build_id(), context);
  BinaryStub stub(connection.channel());
  const auto stream = stub.Upload(&context, &response);
  v1::UploadRequest part;
  *part.mutable_header() = header;
  stream->WriteLast(part, {});
  return connection.Translate(stream->Finish());
}

absl::Status SendFile(const Connection& connection, const v1::UploadRequest::Header& header,
                      const std::filesystem::path& file,
                      const std::function<void(double)>& progress, v1::UploadResponse& response) {
  grpc::ClientContext context;
  Prepare(connection, header.build_id(), context,
          std::chrono::seconds(header.size() / kSlowestBytesPerSecond));
  BinaryStub stub(connection.channel());
  const auto stream = stub.Upload(&context, &response);

  v1::UploadRequest part;
  *part.mutable_header() = header;
  stream->Write(part);
  uint64_t sent = 0;
  // A write fails once the daemon has replied, as it does early to a file that it has or refuses.
  const absl::Status read = ReadChunks(file, [&](const std::string& chunk) {
    if (progress) progress(static_cast<double>(sent) / static_cast<double>(header.size()));
    sent += chunk.size();
    part.set_chunk(chunk);
    return stream->Write(part);
  });
  stream->WritesDone();
  absl::Status finished = connection.Translate(stream->Finish());
  RETURN_IF_ERROR(read);
  if (!absl::IsCancelled(finished)) return finished;

  // HAProxy turns a reply that comes while we still write into a cancellation. Ask for it again.
  absl::Status early = SendHeader(connection, header, response);
  if (!absl::IsDataLoss(early) && !absl::IsCancelled(early)) return early;
  return absl::UnavailableError("the upload was cut off");
}

}  // namespace

absl::StatusOr<std::vector<v1::BinaryInfo>> BinaryClient::List() const {
  std::vector<v1::BinaryInfo> binaries;
  v1::ListBinariesRequest request;
  do {
    ASSIGN_OR_RETURN(
        const v1::ListBinariesResponse page,
        CallWithRetries(connection_, retry_for_, "", &BinaryStub::ListBinaries, request));
    binaries.insert(binaries.end(), page.binaries().begin(), page.binaries().end());
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return binaries;
}

absl::StatusOr<std::vector<v1::Piece>> BinaryClient::FindMissing(
    const std::string& build_id) const {
  v1::FindMissingRequest request;
  request.add_build_ids(build_id);
  ASSIGN_OR_RETURN(
      const v1::FindMissingResponse reply,
      CallWithRetries(connection_, retry_for_, build_id, &BinaryStub::FindMissing, request));
  std::vector<v1::Piece> pieces;
  for (const auto& binary : reply.binaries()) {
    for (const int piece : binary.pieces()) pieces.push_back(static_cast<v1::Piece>(piece));
  }
  return pieces;
}

absl::StatusOr<v1::UploadResponse> BinaryClient::Upload(
    const std::string& build_id, const std::filesystem::path& file,
    const std::function<void(double)>& progress) const {
  v1::UploadRequest::Header header;
  Sha256 checksum;
  RETURN_IF_ERROR(ReadChunks(file, [&](const std::string& chunk) {
    checksum.Add(chunk);
    header.set_size(header.size() + chunk.size());
    return true;
  }));
  header.set_build_id(build_id);
  header.set_sha256(std::move(checksum).Finish());

  v1::UploadResponse response;
  RETURN_IF_ERROR(
      Retry(retry_for_, [&] { return SendFile(connection_, header, file, progress, response); }));
  return response;
}

absl::StatusOr<bool> BinaryClient::Delete(const std::string& build_id) const {
  v1::DeleteRequest request;
  request.set_build_id(build_id);
  ASSIGN_OR_RETURN(
      const v1::DeleteResponse reply,
      CallWithRetries(connection_, retry_for_, build_id, &BinaryStub::Delete, request));
  return reply.found();
}

absl::StatusOr<v1::DeleteUnusedResponse> BinaryClient::DeleteUnused(uint32_t days,
                                                                    bool is_dry_run) const {
  v1::DeleteUnusedRequest request;
  request.set_unused_for_days(days);
  request.set_dry_run(is_dry_run);
  v1::DeleteUnusedResponse all;
  while (true) {
    ASSIGN_OR_RETURN(
        const v1::DeleteUnusedResponse part,
        CallWithRetries(connection_, retry_for_, "", &BinaryStub::DeleteUnused, request));
    all.mutable_binaries()->MergeFrom(part.binaries());
    all.set_without_record(part.without_record());
    all.set_is_partial(part.is_partial());
    if (!part.is_partial() || part.binaries().empty()) return all;
  }
}

}  // namespace typesight
