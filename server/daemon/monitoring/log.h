#pragma once

#include <string>

namespace typesight {

// Sends spdlog's and gRPC's messages to standard error, each on one line whatever text it quotes.
// Repeated warnings are summed once a minute, and by a flush. `format` is "text" or "json".
void StartLogging(const std::string& format, const std::string& level);

}  // namespace typesight
