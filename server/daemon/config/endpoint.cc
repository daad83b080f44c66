#include "server/daemon/config/endpoint.h"

#include <fmt/format.h>

#include <boost/asio/io_context.hpp>
#include <sstream>

#include "absl/strings/numbers.h"

namespace typesight {

using boost::asio::ip::tcp;

absl::StatusOr<std::vector<tcp::endpoint>> ResolveEndpoint(const std::string& text) {
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(text.substr(colon + 1), &port) ||
      port > UINT16_MAX) {
    return absl::InvalidArgumentError(fmt::format("cannot listen on {}: expected HOST:PORT", text));
  }
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  boost::asio::io_context io;
  boost::system::error_code error;
  const tcp::resolver::results_type found =
      tcp::resolver(io).resolve(host, std::to_string(port), tcp::resolver::passive, error);
  if (error) {
    return absl::InvalidArgumentError(
        fmt::format("cannot listen on {}: {}", text, error.message()));
  }
  return std::vector<tcp::endpoint>(found.begin(), found.end());
}

std::string EndpointText(const tcp::endpoint& endpoint) {
  return (std::ostringstream() << endpoint).str();
}

}  // namespace typesight
