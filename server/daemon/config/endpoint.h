#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace typesight {

// The addresses that HOST:PORT stands for; at least one. An IPv6 host is in brackets, and an empty
// one is every address.
absl::StatusOr<std::vector<boost::asio::ip::tcp::endpoint>> ResolveEndpoint(
    const std::string& text);

// As ResolveEndpoint reads it.
std::string EndpointText(const boost::asio::ip::tcp::endpoint& endpoint);

}  // namespace typesight
