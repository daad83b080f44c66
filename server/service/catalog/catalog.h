#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/time/time.h"
#include "core/base/build_id.h"
#include "server/service/catalog/call.h"
#include "server/service/catalog/loader.h"
#include "typesight/v1/binary_service.pb.h"

namespace typesight {

struct CatalogOptions {
  uint64_t mapped_bytes = UINT64_MAX;
  size_t mapped_indexes = 20'000;  // The kernel allows a process some 65,000 mappings.
  size_t entries = 200'000;

  // How long an index, or the lack of one, is believed before the sources are looked at again.
  // For a binary that stays missing it doubles, up to `max_miss_factor` times.
  absl::Duration recheck = absl::Seconds(30);
  int max_miss_factor = 16;
  // How long a source's failure is believed. It doubles while they go on, up to `max_retry`.
  absl::Duration retry = absl::Seconds(2);
  absl::Duration max_retry = absl::Minutes(5);
  // How long after the start of a load's quick look even callers in a hurry wait for it.
  absl::Duration grace = absl::Milliseconds(250);

  // Told when a load finds something new.
  std::function<void(const BuildId&, const v1::BinaryStatus&)> on_change;
};

// What is known of one binary at one moment. Holding the index keeps it mapped.
struct Lookup {
  IndexPtr index;
  absl::Status error;  // Why there is no index.
  v1::BinaryStatus status;
  // Malformed, and not merely too large to index, so that any other file of it may be better.
  bool has_bad_file = false;
};

// The state of every binary that was asked about. One load runs for each, however many ask, and it
// outlives them. Beyond the budgets, the least recently used are forgotten. Thread-safe.
class Catalog {
 public:
  struct Usage {
    uint64_t mapped_bytes = 0;
    size_t mapped_indexes = 0;
    size_t entries = 0;
    size_t loads = 0;
    uint64_t evictions = 0;
  };

  Catalog(std::unique_ptr<Loader> loader, CatalogOptions options);
  ~Catalog();

  // Starts to load those that need it, and waits up to `wait` in all for them.
  std::vector<Lookup> Find(std::span<const BuildId> ids, absl::Duration wait, const Call& call);

  // Neither loads nor counts as a use.
  std::optional<Lookup> Peek(const BuildId& id);

  // Says that a binary's files changed. From now on no caller sees what was known before.
  void Invalidate(const BuildId& id);

  // Lets go of an index whose file was evicted, which frees its room on the disk.
  void Unmap(const BuildId& id, const IndexName& name);

  // Makes every caller stop waiting, now and from now on, so that calls can drain.
  void StopWaiting();

  Usage usage();

 private:
  struct Flight;
  class Attempt;

  struct Entry {
    BuildId id;
    Lookup known;
    absl::Time expiry = absl::InfinitePast();
    int failures = 0;  // Of sources, in a row.
    int misses = 0;    // In a row.
    LoadHistory history;
    std::shared_ptr<Flight> flight;  // While it is being loaded.
    std::list<Entry*>* list = nullptr;
    std::list<Entry*>::iterator position;
  };

  using Attempts = std::vector<std::shared_ptr<Attempt>>;

  std::vector<Lookup> FindOnce(std::span<const BuildId> ids, absl::Time until, const Call& call);
  void Finish(Attempt& attempt, absl::StatusOr<IndexPtr> result);

  // These need the mutex.
  std::shared_ptr<Flight> Consult(const BuildId& id, Caller caller, absl::Time now, Lookup& lookup,
                                  Attempts& attempts);
  Lookup Await(Flight& flight, absl::Time until, const Call& call,
               std::unique_lock<std::mutex>& lock) const;
  std::shared_ptr<Attempt> NewAttempt(Entry& entry);
  void Settle(Entry& entry, absl::StatusOr<IndexPtr> result);
  void SetKnown(Entry& entry, Lookup known);
  void MarkUsed(Entry& entry);
  void Erase(Entry& entry);
  void Evict();

  const CatalogOptions options_;

  std::mutex mutex_;
  absl::node_hash_map<BuildId, Entry> entries_;
  // The entries that are not being loaded, with and without an index; least recently used first.
  std::list<Entry*> mapped_;
  std::list<Entry*> unmapped_;
  Usage usage_;
  bool is_draining_ = false;

  std::unique_ptr<Loader> loader_;  // Last, as its threads use the rest.
};

}  // namespace typesight
