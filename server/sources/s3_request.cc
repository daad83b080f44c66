#include "server/sources/s3_request.h"

#include <curl/curl.h>
#include <fmt/format.h>

#include <memory>
#include <pugixml.hpp>

#include "absl/strings/escaping.h"
#include "core/base/status_macros.h"
#include "proto/checksum.h"

namespace typesight {
namespace {

constexpr long kConnectSeconds = 5;
constexpr long kStallSeconds = 30;
constexpr size_t kMaxReplyBytes = 16 << 20;

// One request under way, on a handle that outlives it.
class S3Transfer {
 public:
  S3Transfer(CURL* handle, const S3Account& account, const S3Request& request)
      : handle_(handle), request_(request), unsent_(request.body) {
    curl_easy_reset(handle_);
    Set(CURLOPT_URL, Url(account).c_str());
    Set(CURLOPT_PROTOCOLS_STR, "http,https");
    Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    Set(CURLOPT_LOW_SPEED_TIME, kStallSeconds);
    Sign(account);
    SetCallbacks();
  }

  absl::StatusOr<S3Reply> Run() {
    const CURLcode result = curl_easy_perform(handle_);
    RETURN_IF_ERROR(sink_error_);
    if (result != CURLE_OK) return Failure(curl_easy_strerror(result));
    // Completing an upload in parts may fail after the status line has said that all is well.
    pugi::xml_document document;
    if (!Succeeded() || request_.method == "POST") document.load_string(reply_.body.c_str());
    if (!Succeeded() || document.child("Error")) {
      return Failure(
          fmt::format("HTTP {} {:.100}", Code(), document.child("Error").child_value("Code")));
    }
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

  std::string Url(const S3Account& account) const {
    std::string url = account.endpoint + "/" + request_.path;
    char separator = '?';
    for (const auto& [name, value] : request_.query) {
      const std::unique_ptr<char, void (*)(void*)> escaped(
          curl_easy_escape(handle_, value.c_str(), 0), curl_free);
      url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, escaped.get());
    }
    return url;
  }

  void AddHeader(const std::string& header) {
    headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    Set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void Sign(const S3Account& account) {
    Set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", account.region).c_str());
    Set(CURLOPT_USERNAME, account.access_key.c_str());
    Set(CURLOPT_PASSWORD, account.secret_key.c_str());
    AddHeader("x-amz-content-sha256: " + absl::BytesToHexString(Sha256::Of(request_.body)));
    if (!account.session_token.empty()) AddHeader("x-amz-security-token: " + account.session_token);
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
        CURLOPT_READFUNCTION, +[](char* buffer, size_t, size_t size, S3Transfer* self) {
          const size_t count = self->unsent_.copy(buffer, size);
          self->unsent_.remove_prefix(count);
          return count;
        });
    Set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, size_t, size_t size, S3Transfer* self) {
          return self->Receive({bytes, size}) ? size : 0;
        });
    Set(CURLOPT_NOPROGRESS, 0L);
    Set(
        CURLOPT_XFERINFOFUNCTION,
        +[](S3Transfer* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return static_cast<int>(self->request_.stop.stop_requested());
        });
  }

  bool Receive(std::string_view bytes) {
    if (request_.sink && Succeeded()) {
      sink_error_ = request_.sink(bytes);
      return sink_error_.ok();
    }
    reply_.body += bytes;
    return reply_.body.size() <= kMaxReplyBytes;
  }

  long Code() const {
    long code = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  bool Succeeded() const { return Code() / 100 == 2; }

  absl::Status Failure(std::string_view cause) const {
    return absl::UnavailableError(
        fmt::format("a {} request to the bucket failed: {}", request_.method, cause));
  }

  CURL* handle_;
  const S3Request& request_;
  std::string_view unsent_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_ = {nullptr, curl_slist_free_all};
  S3Reply reply_;
  absl::Status sink_error_;
};

}  // namespace

absl::StatusOr<S3Reply> SendToS3(const S3Account& account, const S3Request& request) {
  thread_local const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(),
                                                                   curl_easy_cleanup);
  return S3Transfer(handle.get(), account, request).Run();
}

}  // namespace typesight
