#include "server/daemon/monitoring/http_server.h"

#include <fmt/format.h>

#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <memory>

#include "core/base/status_macros.h"
#include "server/daemon/config/endpoint.h"

namespace typesight {
namespace {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::seconds kExchangeTime(10);
constexpr std::chrono::milliseconds kAcceptPause(50);
constexpr long kMaxExchanges = 256;

// One connection, which carries one request.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(tcp::socket socket, std::shared_ptr<const StatusPages> pages)
      : socket_(std::move(socket)),
        timer_(socket_.get_executor(), kExchangeTime),
        pages_(std::move(pages)) {}

  void Start() {
    const auto self = shared_from_this();
    timer_.async_wait([self](error_code ignored) { ignored = self->socket_.close(ignored); });
    http::async_read(socket_, buffer_, request_, [self](error_code error, size_t) {
      if (error) return self->End();
      self->Answer();
      http::async_write(self->socket_, self->response_,
                        [self](error_code, size_t) { self->End(); });
    });
  }

 private:
  void End() { timer_.cancel(); }

  void Answer() {
    const std::string_view target = request_.target();
    const std::string_view path = target.substr(0, target.find('?'));
    response_.set(http::field::content_type, "text/plain; version=0.0.4; charset=utf-8");
    response_.keep_alive(false);
    if (request_.method() != http::verb::get && request_.method() != http::verb::head) {
      Set(http::status::method_not_allowed, "only GET is served\n");
    } else if (path == "/metrics") {
      Set(http::status::ok, pages_->metrics());
    } else if (path == "/healthz" || (path == "/readyz" && pages_->is_ready())) {
      Set(http::status::ok, "ok\n");
    } else if (path == "/readyz") {
      Set(http::status::service_unavailable, "stopping\n");
    } else {
      Set(http::status::not_found, "try /metrics, /healthz or /readyz\n");
    }
  }

  void Set(http::status status, std::string body) {
    response_.result(status);
    response_.content_length(body.size());
    if (request_.method() != http::verb::head) response_.body() = std::move(body);
  }

  tcp::socket socket_;
  boost::asio::steady_timer timer_;
  std::shared_ptr<const StatusPages> pages_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

class Listener : public std::enable_shared_from_this<Listener> {
 public:
  Listener(tcp::acceptor acceptor, StatusPages pages)
      : acceptor_(std::move(acceptor)),
        pause_(acceptor_.get_executor()),
        pages_(std::make_shared<const StatusPages>(std::move(pages))) {}

  void Accept() {
    acceptor_.async_accept([self = shared_from_this()](error_code error, tcp::socket socket) {
      // Every exchange holds the pages, so that is their count.
      if (!error && self->pages_.use_count() <= kMaxExchanges) {
        std::make_shared<Exchange>(std::move(socket), self->pages_)->Start();
      }
      // Without a free descriptor, accepting again would fail again at once.
      self->pause_.expires_after(error ? kAcceptPause : std::chrono::milliseconds(0));
      self->pause_.async_wait([self](error_code) { self->Accept(); });
    });
  }

 private:
  tcp::acceptor acceptor_;
  boost::asio::steady_timer pause_;
  std::shared_ptr<const StatusPages> pages_;
};

}  // namespace

absl::StatusOr<std::string> ServeStatusPages(boost::asio::io_context& io,
                                             const std::string& address, StatusPages pages) {
  ASSIGN_OR_RETURN(const std::vector<tcp::endpoint> endpoints, ResolveEndpoint(address));
  try {
    tcp::acceptor acceptor(io, endpoints.front());
    std::string bound = EndpointText(acceptor.local_endpoint());
    std::make_shared<Listener>(std::move(acceptor), std::move(pages))->Accept();
    return bound;
  } catch (const boost::system::system_error& error) {
    return absl::UnavailableError(
        fmt::format("cannot listen on {}: {}", address, error.code().message()));
  }
}

}  // namespace typesight
