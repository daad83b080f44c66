#include "server/sources/s3_store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <pugixml.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/byte_stream.h"
#include "core/base/mapping.h"
#include "core/base/status_macros.h"
#include "server/sources/s3_request.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

class StoreInBucket final : public ObjectStore {
 public:
  StoreInBucket(S3Account account, uint64_t part_bytes, std::string bucket, std::string prefix,
                fs::path staging)
      : account_(std::move(account)),
        part_bytes_(part_bytes),
        bucket_(std::move(bucket)),
        prefix_(std::move(prefix)),
        staging_(std::move(staging)) {}

  bool is_remote() const override { return true; }

  absl::Status Walk(const std::string& folder, const std::string& after,
                    absl::FunctionRef<bool(const Object&)> visit,
                    const std::stop_token& stop) override {
    S3Request request = {
        .path = bucket_, .query = {{"list-type", "2"}, {"prefix", prefix_ + folder}}, .stop = stop};
    if (!after.empty()) request.query["start-after"] = prefix_ + after;
    while (true) {
      pugi::xml_document document;
      ASSIGN_OR_RETURN(const pugi::xml_node page, Ask(request, "ListBucketResult", document));
      for (const pugi::xml_node object : page.children("Contents")) {
        const std::string key = object.child_value("Key");
        if (!key.starts_with(prefix_ + folder)) continue;
        const uint64_t size = object.child("Size").text().as_ullong();
        if (!visit({key.substr(prefix_.size()), size})) return absl::OkStatus();
      }
      const std::string next = page.child_value("NextContinuationToken");
      if (!page.child("IsTruncated").text().as_bool() || next.empty()) return absl::OkStatus();
      request.query["continuation-token"] = next;
    }
  }

  absl::StatusOr<ScratchDir> NewStaging() override { return ScratchDir::Under(staging_); }

  absl::Status Put(const std::string& key, const fs::path& file) override {
    ASSIGN_OR_RETURN(const Mapping mapping, Mapping::OfFile(file));
    const std::string_view bytes = AsText(mapping.bytes());
    if (bytes.size() <= part_bytes_) {
      return Send({.method = "PUT", .path = PathOf(key), .body = bytes}).status();
    }
    pugi::xml_document document;
    ASSIGN_OR_RETURN(const pugi::xml_node started,
                     Ask({.method = "POST", .path = PathOf(key), .query = {{"uploads", ""}}},
                         "InitiateMultipartUploadResult", document));
    S3Request upload = {.path = PathOf(key),
                        .query = {{"uploadId", started.child_value("UploadId")}}};
    absl::Status status = PutParts(upload, bytes);
    if (!status.ok()) {
      upload.method = "DELETE";
      Send(upload).IgnoreError();
    }
    return status;
  }

  absl::Status Create(const std::string& key, std::string_view text) override {
    return Send({.method = "PUT", .path = PathOf(key), .body = text, .must_be_new = true}).status();
  }

  absl::StatusOr<std::string> Read(const std::string& key) override {
    ASSIGN_OR_RETURN(HttpReply reply, Send({.path = PathOf(key)}));
    return std::move(reply.body);
  }

  absl::StatusOr<fs::path> Get(const std::string& key, const fs::path& scratch,
                               const std::stop_token& stop) override {
    fs::path path = scratch / fs::path(key).filename();
    ASSIGN_OR_RETURN(const FileDescriptor file, OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC));
    const auto write = [&](uint64_t offset, std::string_view bytes) {
      if (offset == 0) lseek(file.get(), 0, SEEK_SET);
      return WriteAll(file.get(), bytes) ? absl::OkStatus() : FileError("write", path);
    };
    RETURN_IF_ERROR(Send({.path = PathOf(key), .sink = write, .stop = stop}).status());
    return path;
  }

  absl::Status Remove(const std::string& key) override {
    return Send({.method = "DELETE", .path = PathOf(key)}).status();
  }

 private:
  std::string PathOf(const std::string& key) const { return bucket_ + "/" + prefix_ + key; }

  absl::StatusOr<HttpReply> Send(const S3Request& request) const {
    return SendToS3(account_, request);
  }

  // The reply's element `root`, which lives in `document`.
  absl::StatusOr<pugi::xml_node> Ask(const S3Request& request, const char* root,
                                     pugi::xml_document& document) const {
    ASSIGN_OR_RETURN(const HttpReply reply, Send(request));
    if (document.load_string(reply.body.c_str()) && document.child(root)) {
      return document.child(root);
    }
    return absl::UnavailableError(fmt::format("the bucket's reply is not a {}", root));
  }

  absl::Status PutParts(S3Request upload, std::string_view bytes) const {
    std::string manifest = "<CompleteMultipartUpload>";
    for (int number = 1; !bytes.empty(); ++number) {
      S3Request part = upload;
      part.method = "PUT";
      part.query["partNumber"] = std::to_string(number);
      part.body = bytes.substr(0, part_bytes_);
      bytes.remove_prefix(part.body.size());
      ASSIGN_OR_RETURN(const HttpReply reply, Send(part));
      manifest += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
                              reply.etag);
    }
    manifest += "</CompleteMultipartUpload>";
    upload.method = "POST";
    upload.body = manifest;
    pugi::xml_document document;
    return Ask(upload, "CompleteMultipartUploadResult", document).status();
  }

  const S3Account account_;
  const uint64_t part_bytes_;
  const std::string bucket_;
  const std::string prefix_;  // Empty, or ending in a slash.
  const fs::path staging_;
};

bool IsPlainName(const std::string& name) {
  return !name.starts_with('.') && std::ranges::all_of(name, [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<ObjectStore>> S3Store(const std::string& url,
                                                     const S3Options& options,
                                                     const fs::path& staging) {
  const std::vector<std::string> parts = absl::StrSplit(url, '/', absl::SkipEmpty());
  if (parts.size() < 2 || !std::all_of(parts.begin() + 1, parts.end(), IsPlainName)) {
    return absl::InvalidArgumentError(
        "--store must be s3://BUCKET or s3://BUCKET/PREFIX, in letters, digits and '-_.'");
  }
  S3Account account = {.endpoint = options.endpoint, .region = options.region};
  if (!account.endpoint.starts_with("https://") && !account.endpoint.starts_with("http://")) {
    return absl::InvalidArgumentError("a bucket needs --s3-endpoint https://HOST[:PORT]");
  }
  ASSIGN_OR_RETURN(account.credentials, S3Credentials::FromEnvironment(account.region));
  while (account.endpoint.ends_with('/')) account.endpoint.pop_back();
  std::string prefix;
  for (const std::string& part : std::span(parts).subspan(2)) prefix += part + "/";
  return std::make_unique<StoreInBucket>(std::move(account), options.part_bytes, parts[1],
                                         std::move(prefix), staging);
}

}  // namespace typesight
