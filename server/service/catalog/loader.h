#pragma once

#include <algorithm>
#include <memory>
#include <stop_token>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "core/base/build_id.h"
#include "server/service/catalog/call.h"
#include "server/service/catalog/loaded_index.h"

namespace typesight {

// Whether an error is the fault of the moment, and not of the binary.
inline bool MayPass(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsResourceExhausted(error);
}

// `first` after one failure, doubling with each further one in a row, up to `longest`.
inline absl::Duration BackOff(absl::Duration first, int failures, absl::Duration longest) {
  return std::min(first * (1 << std::clamp(failures - 1, 0, 20)), longest);
}

// What a loader remembers of one binary from one load to the next, so as not to repeat costly work
// that led nowhere. It is forgotten when the binary is invalidated.
struct LoadHistory {
  IndexName failed_inputs;
  absl::Status failure;
  absl::Time failed_until = absl::InfinitePast();
  int timeouts = 0;  // Of the indexer.

  absl::Time searched_until = absl::InfinitePast();
  int vain_searches = 0;
  // Why a source that may have what the binary lacks could not say, the last time that it was
  // asked.
  absl::Status search_failure;
};

// One attempt to get a binary's index, as its loader sees it. One thread at a time uses it.
class Load {
 public:
  virtual ~Load() = default;

  // Ends the quick look at what is at hand: callers stop waiting unless they asked to, and are
  // served `meanwhile` if it is not null.
  virtual void TakeLong(IndexPtr meanwhile) = 0;

  virtual void Report(std::string_view phase, double done) = 0;

  // The last call. An error is NOT_FOUND for a missing binary; any other, unless it MayPass, says
  // that the binary is malformed.
  virtual void Finish(absl::StatusOr<IndexPtr> result) = 0;

  BuildId id;
  Caller caller;          // The first to ask.
  bool is_first = false;  // Whether nothing was known of the binary.
  IndexPtr current;  // What is being served, if the load only checks that it is still the best.
  LoadHistory history;
  std::stop_token stop;  // Requested once the result would be thrown away.
};

// Finds or builds indexes. Thread-safe. Its destructor waits for the loads that are running.
class Loader {
 public:
  virtual ~Loader() = default;

  // Waits for no network and no other load, and finishes the load then or later, on any thread.
  virtual void Start(std::shared_ptr<Load> load) = 0;
};

}  // namespace typesight
