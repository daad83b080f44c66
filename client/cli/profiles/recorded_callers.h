// The binaries that one recording's call stacks pass through, and what those say of their frames.
#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "client/cli/profiles/binary_finder.h"
#include "core/profile/advice/use.h"

namespace typesight {

// An error about one binary, which the report can do without, and not about the daemon.
bool IsGap(const absl::Status& status);

bool IsSystemLibrary(const Module& module);

// The innermost frame at a place that is the program's own, and not a system's header or library.
SourceLine OwnLineOf(const Module& module, const Symbolization& frames,
                     const Symbolization::Place& place);

class RecordedCallers {
 public:
  // What uses refer to is kept in `storage`.
  RecordedCallers(const Client& client, const Recording& recording, BinaryFinder& finder,
                  std::deque<Symbolization>& storage)
      : client_(client), recording_(recording), finder_(finder), storage_(storage) {}

  // Finds each module's binary once.
  const absl::StatusOr<Target>& TargetOf(uint32_t module);

  // For StackOptions. A failure of the daemon is kept for Symbolize to report.
  const Unwinding& UnwindingAt(uint32_t module, uint64_t address);

  // Looks up every return address. It must come before the two below.
  absl::Status Symbolize();

  // Gives a request the frames of these stacks, and returns the column `caller` for them.
  std::vector<uint32_t> AddTo(v1::ResolveRequest& request, std::span<const uint32_t> stacks);

  // Fills in the use's caller, and its own line if it has none.
  void Describe(uint32_t stack, bool lacks_caller, Use& use) const;

 private:
  struct Call {
    std::string_view function;
    SourceLine own;
  };

  // Empty unless the binary is ready.
  std::optional<v1::AddressGroup> GroupFor(uint32_t module);
  void FetchUnwindings(uint32_t module, std::span<const uint64_t> addresses);
  // As far as their binaries are at hand.
  std::span<const ReturnAddress> CallersOf(uint32_t stack) const;

  const Client& client_;
  const Recording& recording_;
  BinaryFinder& finder_;
  std::deque<Symbolization>& storage_;
  std::map<uint32_t, absl::StatusOr<Target>> targets_;
  absl::node_hash_map<std::pair<uint32_t, uint64_t>, Unwinding> unwindings_;
  absl::flat_hash_map<ReturnAddress, Call> calls_;
  absl::Status failure_;
};

}  // namespace typesight
