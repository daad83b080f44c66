#pragma once

#include "absl/status/status.h"
#include "server/daemon/config/config.h"

namespace typesight {

// Serves until SIGTERM or SIGINT, and then drains the calls in flight. Fails only at the start.
absl::Status RunDaemon(const Config& config);

}  // namespace typesight
