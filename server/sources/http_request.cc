#include "server/sources/http_request.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>
#include <random>
#include <utility>

#include "core/base/status_macros.h"
#include "server/service/catalog/periodic.h"

namespace typesight {
namespace {

constexpr long kConnectSeconds = 5;
constexpr long kStallSeconds = 30;
constexpr size_t kMaxReplyBytes = 16 << 20;

using CurlText = std::unique_ptr<char, void (*)(void*)>;

// One request under way, on a handle that outlives it.
class Transfer {
 public:
  Transfer(CURL* handle, const HttpRequest& request)
      : handle_(handle), request_(request), unsent_(request.body) {
    curl_easy_reset(handle_);
    Set(CURLOPT_URL, request.url.c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME, kStallSeconds);
    if (request.avoids_proxy) Set(CURLOPT_NOPROXY, "*");
    if (!request.signer.scope.empty()) {
      Set(CURLOPT_AWS_SIGV4, request.signer.scope.c_str());
      Set(CURLOPT_USERNAME, request.signer.access_key.c_str());
      Set(CURLOPT_PASSWORD, request.signer.secret_key.c_str());
    }
    for (const std::string& header : request.headers) {
      headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    }
    Set(CURLOPT_HTTPHEADER, headers_.get());
    SetCallbacks();
  }

  absl::StatusOr<HttpReply> Run() {
    const CURLcode result = curl_easy_perform(handle_);
    RETURN_IF_ERROR(sink_error_);
    switch (result) {
      case CURLE_OK:
        break;
      case CURLE_GOT_NOTHING:
      case CURLE_PARTIAL_FILE:
      case CURLE_RECV_ERROR:
      case CURLE_SEND_ERROR:
      case CURLE_SEND_FAIL_REWIND:
        return absl::AbortedError(curl_easy_strerror(result));
      default:
        return absl::UnavailableError(curl_easy_strerror(result));
    }
    ReadCode();
    curl_header* etag = nullptr;
    if (curl_easy_header(handle_, "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK) {
      reply_.etag = etag->value;
    }
    return std::move(reply_);
  }

 private:
  template <typename Value>
  void Set(CURLoption option, Value value) {
    curl_easy_setopt(handle_, option, value);
  }

  void SetCallbacks() {
    if (request_.method == "PUT" || request_.method == "POST") {
      Set(CURLOPT_UPLOAD, 1L);
      Set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    }
    for (const CURLoption data : {CURLOPT_READDATA, CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA}) {
      Set(data, this);
    }
    Set(
        CURLOPT_READFUNCTION, +[](char* buffer, size_t, size_t size, Transfer* self) {
          const size_t count = self->unsent_.copy(buffer, size);
          self->unsent_.remove_prefix(count);
          return count;
        });
    Set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t, size_t size, Transfer* self) {
          return self->Receive({bytes, size}) ? size : 0;
        });
    Set(CURLOPT_NOPROGRESS, 0L);
    Set(
        CURLOPT_XFERINFOFUNCTION,
        +[](Transfer* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return static_cast<int>(self->request_.stop.stop_requested());
        });
  }

  bool Receive(std::string_view bytes) {
    ReadCode();
    if (request_.sink && reply_.succeeded()) {
      sink_error_ = request_.sink(std::exchange(sunk_, sunk_ + bytes.size()), bytes);
      return sink_error_.ok();
    }
    reply_.body += bytes;
    return reply_.body.size() <= kMaxReplyBytes;
  }

  void ReadCode() { curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &reply_.code); }

  CURL* handle_;
  const HttpRequest& request_;
  std::string_view unsent_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_ = {nullptr, curl_slist_free_all};
  HttpReply reply_;
  uint64_t sunk_ = 0;
  absl::Status sink_error_;
};

bool IsWorthRetrying(const absl::StatusOr<HttpReply>& reply) {
  if (!reply.ok()) return absl::IsAborted(reply.status());
  // S3 answers 409 to one of two conditional writes that overlap.
  return std::ranges::count(std::array{409, 429, 500, 502, 503, 504}, reply->code) != 0;
}

}  // namespace

std::string EncodeParameters(const HttpParameters& parameters) {
  std::string text;
  for (const auto& [name, value] : parameters) {
    const CurlText escaped(curl_easy_escape(nullptr, value.c_str(), 0), curl_free);
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, escaped.get());
  }
  return text;
}

std::string HostOf(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parts(curl_url(), curl_url_cleanup);
  char* host = nullptr;
  curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0);
  curl_url_get(parts.get(), CURLUPART_HOST, &host, 0);
  const CurlText owned(host, curl_free);
  return host != nullptr ? host : "";
}

absl::StatusOr<HttpReply> SendHttp(const HttpRequest& request) {
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(),
                                                                   curl_easy_cleanup);
  return Transfer(handle.get(), request).Run();
}

absl::StatusOr<HttpReply> RetryHttp(const std::function<absl::StatusOr<HttpReply>()>& attempt,
                                    const std::stop_token& stop) {
  // Seven attempts within about three seconds, at random times so that replicas spread out.
  constexpr absl::Duration kFirstPause = absl::Milliseconds(50);
  constexpr absl::Duration kLastPause = absl::Milliseconds(1600);
  for (absl::Duration pause = kFirstPause;; pause *= 2) {
    absl::StatusOr<HttpReply> reply = attempt();
    if (pause > kLastPause || !IsWorthRetrying(reply)) return reply;
    std::random_device random;
    if (!SleepFor(pause * std::uniform_real_distribution(0.5, 1.0)(random), stop)) return reply;
  }
}

}  // namespace typesight
