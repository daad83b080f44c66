#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace typesight {

struct ChildCommand {
  std::string program;
  std::vector<std::string> arguments;    // With the program's name first.
  std::vector<std::string> environment;  // NAME=VALUE.
  absl::Duration time_limit = absl::InfiniteDuration();
  std::stop_token stop;
  std::function<void(std::string_view)> on_line;  // Of its standard output and standard error.
};

// Runs a program with none of our files and of our environment only the library path, and returns
// its status as waitpid gives it. Kills it and fails with DEADLINE_EXCEEDED or CANCELLED, as the
// case may be.
absl::StatusOr<int> RunChild(const ChildCommand& command);

}  // namespace typesight
