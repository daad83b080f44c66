#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace typesight {

using HttpParameters = std::map<std::string, std::string>;  // Sorted, as a signature needs them.

struct HttpRequest {
  // For AWS's signature version 4.
  struct Signer {
    std::string scope;  // "aws:amz:REGION:SERVICE", or empty for no signature.
    std::string access_key;
    std::string secret_key;
  };

  std::string method = "GET";
  std::string url;
  std::vector<std::string> headers;  // "NAME: VALUE".
  std::string_view body;
  Signer signer;
  bool avoids_proxy = false;
  // Takes the body of a successful reply, piece by piece, in place of HttpReply::body.
  std::function<absl::Status(uint64_t offset, std::string_view)> sink;
  std::stop_token stop;
};

struct HttpReply {
  bool succeeded() const { return code / 100 == 2; }

  long code = 0;
  std::string body;
  std::string etag;
};

// "NAME=VALUE&NAME=VALUE", for a URL or a form.
std::string EncodeParameters(const HttpParameters& parameters);

// The host that a request to `url` would go to, or empty if that is no URL.
std::string HostOf(const std::string& url);

// Any status code is a reply. Fails with ABORTED if the connection broke, with UNAVAILABLE if there
// was none or it stalled, or with the sink's error. Thread-safe: each thread keeps its connections.
absl::StatusOr<HttpReply> SendHttp(const HttpRequest& request);

// Sends the request that `attempt` makes again, with growing pauses, while its connection breaks
// or the server says that it is busy or failed.
absl::StatusOr<HttpReply> RetryHttp(const std::function<absl::StatusOr<HttpReply>()>& attempt,
                                    const std::stop_token& stop = {});

}  // namespace typesight
