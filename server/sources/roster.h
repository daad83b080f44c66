#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/base/build_id.h"
#include "server/sources/object_store.h"

namespace typesight {

// The build-ids that the store has anything of, from a listing of all of it. Most of the ids that a
// fleet asks about are unknown, and this says so of any number of them without a request.
// Thread-safe.
class Roster {
 public:
  struct Size {
    uint64_t bytes = 0;
    uint64_t build_ids = 0;
  };

  explicit Roster(ObjectStore& objects) : objects_(objects) {}

  // Lists the store, and returns the ids that are new. One thread at a time may call it.
  absl::StatusOr<std::vector<BuildId>> Refresh(const std::stop_token& stop);

  bool Contains(const BuildId& id);

  // Whether the last listing succeeded, so that an id that it lacks can be called missing.
  absl::Status status();

  // For what this process learns between listings.
  void Add(const BuildId& id, uint64_t new_bytes = 0);

  Size size();

 private:
  ObjectStore& objects_;
  std::mutex mutex_;
  absl::flat_hash_map<BuildId, uint64_t> seen_;  // The last listing during which each was there.
  uint64_t listing_ = 0;
  uint64_t bytes_ = 0;
  absl::Status status_ = absl::UnavailableError("the bucket has not been listed yet");
};

}  // namespace typesight
