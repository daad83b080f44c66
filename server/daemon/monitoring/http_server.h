#pragma once

#include <boost/asio/io_context.hpp>
#include <functional>
#include <string>

#include "absl/status/statusor.h"

namespace typesight {

struct StatusPages {
  std::function<bool()> is_ready;
  std::function<std::string()> metrics;
};

// Serves /metrics, /healthz and /readyz on `address` for as long as `io` runs. Returns the address
// that it bound.
absl::StatusOr<std::string> ServeStatusPages(boost::asio::io_context& io,
                                             const std::string& address, StatusPages pages);

}  // namespace typesight
