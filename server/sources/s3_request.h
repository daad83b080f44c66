#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/sources/http_request.h"
#include "server/sources/s3_credentials.h"

namespace typesight {

struct S3Account {
  std::string endpoint;  // Such as "https://s3.example.com". Buckets are named in the path.
  std::string region;
  std::unique_ptr<S3Credentials> credentials;
};

struct S3Request {
  std::string method = "GET";
  std::string path;  // "BUCKET" or "BUCKET/KEY", needing no escapes.
  HttpParameters query;
  std::string_view body;
  bool must_be_new = false;
  decltype(HttpRequest::sink) sink;  // A retry starts again at offset 0.
  std::stop_token stop;
};

// Sends a signed request, and again while S3 is busy. Fails with ALREADY_EXISTS if an object that
// must be new is not. Whatever else the network or the service does wrong is UNAVAILABLE.
// Thread-safe.
absl::StatusOr<HttpReply> SendToS3(const S3Account& account, const S3Request& request);

}  // namespace typesight
