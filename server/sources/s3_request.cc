#include "server/sources/s3_request.h"

#include <fmt/format.h>

#include <pugixml.hpp>

#include "absl/strings/escaping.h"
#include "core/base/status_macros.h"
#include "proto/checksum.h"

namespace typesight {
namespace {

// Empty unless the reply is an error of S3's.
std::string ErrorCodeIn(const HttpReply& reply) {
  pugi::xml_document document;
  document.load_string(reply.body.c_str());
  return document.child("Error").child_value("Code");
}

absl::StatusOr<HttpReply> SendSigned(HttpRequest request, const S3Keys& keys) {
  request.signer.access_key = keys.access_key;
  request.signer.secret_key = keys.secret_key;
  if (!keys.session_token.empty()) {
    request.headers.push_back("x-amz-security-token: " + keys.session_token);
  }
  ASSIGN_OR_RETURN(HttpReply reply, SendHttp(request));
  // Completing an upload in parts may fail after the status line has said that all is well.
  if (request.method == "POST" && reply.succeeded() && !ErrorCodeIn(reply).empty())
    reply.code = 500;
  return reply;
}

}  // namespace

absl::StatusOr<HttpReply> SendToS3(const S3Account& account, const S3Request& request) {
  HttpRequest http = {
      .method = request.method,
      .url = fmt::format("{}/{}{}{}", account.endpoint, request.path,
                         request.query.empty() ? "" : "?", EncodeParameters(request.query)),
      .headers = {"x-amz-content-sha256: " + absl::BytesToHexString(Sha256::Of(request.body))},
      .body = request.body,
      .signer = {.scope = fmt::format("aws:amz:{}:s3", account.region)},
      .sink = request.sink,
      .stop = request.stop};
  if (request.must_be_new) http.headers.emplace_back("If-None-Match: *");

  const auto attempt = [&]() -> absl::StatusOr<HttpReply> {
    ASSIGN_OR_RETURN(S3Keys keys, account.credentials->Get());
    ASSIGN_OR_RETURN(HttpReply reply, SendSigned(http, keys));
    const bool is_refused =
        reply.code == 403 || (reply.code == 400 && ErrorCodeIn(reply) == "ExpiredToken");
    if (!is_refused || !account.credentials->Replace(keys)) return reply;
    ASSIGN_OR_RETURN(keys, account.credentials->Get());
    return SendSigned(http, keys);
  };
  absl::StatusOr<HttpReply> reply = RetryHttp(attempt, request.stop);
  if (reply.ok() ? reply->succeeded() : absl::IsResourceExhausted(reply.status())) return reply;

  const std::string cause = reply.ok()
                                ? fmt::format("HTTP {} {:.100}", reply->code, ErrorCodeIn(*reply))
                                : std::string(reply.status().message());
  return absl::Status(reply.ok() && reply->code == 412 ? absl::StatusCode::kAlreadyExists
                                                       : absl::StatusCode::kUnavailable,
                      fmt::format("a {} request to the bucket failed: {}", request.method, cause));
}

}  // namespace typesight
