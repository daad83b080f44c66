// The commands about one binary. main.cc ties their options to flags.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/session/session.h"
#include "client/cli/session/terminal.h"

namespace typesight {

// Of a command about one binary.
struct QueryOptions {
  SessionOptions session;
  std::string target;
  std::vector<std::string> addresses;  // Without any, standard input is read.
  Format format = Format::kText;
  bool frames = false;  // For `resolve`.
};

absl::Status RunResolve(const QueryOptions& options);
absl::Status RunSymbolize(const QueryOptions& options);
absl::Status RunExplain(const QueryOptions& options);
absl::Status RunVariables(const QueryOptions& options);
absl::Status RunAnnotate(const QueryOptions& options);

// Without addresses it counts the whole binary.
absl::Status RunStats(const QueryOptions& options);

absl::Status RunType(const QueryOptions& options, const std::vector<std::string>& names,
                     uint32_t line_size);

}  // namespace typesight
