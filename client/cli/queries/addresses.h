// The addresses that a command is given, with their symbols looked up.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/cli/queries/query_commands.h"
#include "client/cli/session/session.h"

namespace typesight {

// An entry that stands for no address. It gets a row all the same.
struct BadAddress {
  size_t position = 0;  // The number of good addresses before it in its batch.
  std::string text;
  uint64_t line = 0;  // 0 for an argument.
  v1::Outcome outcome = v1::OUTCOME_BAD_ADDRESS;
  std::string reason;

  // Its row, with the newline.
  std::string Row(Format format) const;
};

struct AddressBatch {
  v1::AddressGroup group;
  std::vector<BadAddress> bad;

  // In input order, visits each position in `group` and each bad entry.
  absl::Status ForEach(absl::FunctionRef<absl::Status(size_t)> on_good,
                       absl::FunctionRef<void(const BadAddress&)> on_bad) const;
};

// Reads the arguments, or else standard input. A program that sends a line and waits for its JSON
// row gets it: a batch ends when the input pauses, and the output is flushed after each.
absl::Status ForEachAddressBatch(const QueryOptions& options, const Session& session,
                                 const Target& target,
                                 absl::FunctionRef<absl::Status(const AddressBatch&)> answer);

// For commands that make one call for each address. Prints what `answer` returns, and the rows of
// bad addresses.
absl::Status PrintForEachAddress(
    const QueryOptions& options,
    absl::FunctionRef<absl::StatusOr<std::string>(const Client&, const Target&, uint64_t address)>
        answer);

}  // namespace typesight
