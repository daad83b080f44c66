#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace typesight {

struct S3Account {
  std::string endpoint;  // Such as "https://s3.example.com". Buckets are named in the path.
  std::string region;
  std::string access_key;
  std::string secret_key;
  std::string session_token;  // May be empty.
};

struct S3Request {
  std::string method = "GET";
  std::string path;                          // "BUCKET" or "BUCKET/KEY", needing no escapes.
  std::map<std::string, std::string> query;  // Sorted, as the signature needs it.
  std::string_view body;
  // Takes the body of a successful reply in place of S3Reply::body.
  std::function<absl::Status(std::string_view)> sink;
  std::stop_token stop;
};

struct S3Reply {
  std::string body;
  std::string etag;
};

// Sends one request with an AWS version 4 signature. Whatever the network or the service does
// wrong is UNAVAILABLE. Thread-safe: each thread keeps its own connections.
absl::StatusOr<S3Reply> SendToS3(const S3Account& account, const S3Request& request);

}  // namespace typesight
