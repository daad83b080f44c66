#pragma once

#include <mutex>
#include <optional>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "core/base/build_id.h"
#include "server/sources/object_store.h"

namespace typesight {

// The days, in UTC, on which a binary was last uploaded and last asked about.
struct Usage {
  std::optional<absl::CivilDay> uploaded;
  std::optional<absl::CivilDay> used;

  // Empty if nothing is on record, as for a binary that was copied into the store.
  std::optional<absl::CivilDay> latest() const { return std::max(uploaded, used); }

  // True only if the record proves it: a use may have been at the very end of its day.
  bool IsIdleSince(absl::Time time) const {
    return latest() && *latest() < absl::ToCivilDay(time, absl::UTCTimeZone());
  }
};

// Keeps each binary's Usage in the store, as empty objects named like "used-2027-01-31". The latest
// day counts, so replicas need no locks, and each writes at most once a day for a binary.
// Thread-safe.
class UsageLog {
 public:
  explicit UsageLog(ObjectStore& objects) : objects_(objects) {}

  // Returns once it is durable.
  absl::Status RecordUpload(const BuildId& id);

  // Returns at once. It is durable after the next Flush that succeeds.
  void NoteUse(const BuildId& id);
  absl::Status Flush();

  absl::StatusOr<Usage> Of(const BuildId& id);

  // Those after `after` and up to `last`. An empty one is no bound.
  absl::StatusOr<absl::btree_map<BuildId, Usage>> List(const BuildId& after, const BuildId& last);

  absl::Status Forget(const BuildId& id);

 private:
  using Days = absl::flat_hash_map<BuildId, absl::CivilDay>;

  absl::Status Record(const BuildId& id, std::string_view event, absl::CivilDay day);
  void AddNotedUse(const BuildId& id, Usage& usage);

  ObjectStore& objects_;
  std::mutex flush_mutex_;  // Keeps a record from being written after it was forgotten.
  std::mutex mutex_;
  Days noted_;
  Days unwritten_;
};

}  // namespace typesight
