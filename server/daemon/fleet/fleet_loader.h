#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "server/daemon/fleet/token_bucket.h"
#include "server/daemon/monitoring/metrics.h"
#include "server/daemon/worker/worker.h"
#include "server/service/catalog/fair_share.h"
#include "server/service/catalog/index_cache.h"
#include "server/service/catalog/loader.h"
#include "server/service/catalog/work_queue.h"
#include "server/sources/sources.h"

namespace typesight {

struct FleetLoaderOptions {
  WorkerOptions worker;
  DebuginfodOptions debuginfod;
  int builds = 1;
  // Binaries that are past the quick look: this many with files, and as many without.
  int queue = 10'000;
  absl::Duration malformed_lifetime = absl::Hours(1);
  // It doubles with each search in vain.
  absl::Duration debuginfod_miss_lifetime = absl::Minutes(10);
  absl::Duration longest_debuginfod_miss = absl::Hours(6);
};

// The daemon's loader. A load has four stages, each with its own threads, so that neither a long
// build nor a stalled server holds up a binary that does not need it:
//
//   look    choose among the files at hand, and open a cached index if it is as good
//   fetch   take an index from the bucket
//   search  ask debuginfod for the files that are missing
//   build   index the files in a child process, and share the index through the bucket
//
// Most build-ids of a fleet are strangers, of which nothing is at hand. They have a queue and
// threads of their own, and their look is mostly done at once, from the store's roster.
class FleetLoader final : public Loader {
 public:
  FleetLoader(const FleetLoaderOptions& options, Sources& sources, IndexCache& cache,
              Metrics& metrics);
  ~FleetLoader() override;

  void Start(std::shared_ptr<Load> load) override;

 private:
  struct Job;

  // A stage gives the load's result, or else the stage that comes next.
  struct Next;
  using Stage = absl::StatusOr<Next> (FleetLoader::*)(Job&);

  void Post(WorkQueue& queue, Stage stage, std::shared_ptr<Job> job);
  void Run(Stage stage, const std::shared_ptr<Job>& job);
  void Finish(Job& job, absl::StatusOr<IndexPtr> result);

  absl::StatusOr<Next> Triage(Job& job);
  absl::StatusOr<Next> Look(Job& job);
  absl::StatusOr<Next> Enqueue(Job& job);
  absl::StatusOr<Next> Fetch(Job& job);
  absl::StatusOr<Next> Search(Job& job);
  absl::StatusOr<Next> Build(Job& job);

  Next AfterFetch(Job& job);
  Next AfterSearch(Job& job);
  bool IsStranger(const BuildId& id);
  void WatchBucket(Job& job, absl::Time deadline);
  absl::Status ChooseInputs(Job& job);
  absl::StatusOr<int> CountDwarfSections(Job& job, SourceFile upload);
  bool ShouldSearch(const Job& job) const;
  void NoteUse(const Job& job, const IndexPtr& served);
  absl::Status RememberFailure(Job& job, absl::Status failure) const;

  const FleetLoaderOptions options_;
  Sources& sources_;
  IndexCache& cache_;
  Metrics& metrics_;
  FairShare queued_;
  FairShare queued_strangers_;
  FairShare probing_strangers_;
  // For asking the bucket about a stranger, which another replica may have taken since the roster
  // was listed.
  TokenBucket bucket_probes_{200, absl::Milliseconds(500)};
  std::mutex sections_mutex_;
  absl::flat_hash_map<std::string, int> sections_;  // By the key of an upload.

  WorkQueue watches_{2};
  WorkQueue looks_{8};
  WorkQueue stranger_looks_{4};
  WorkQueue fetches_{4};
  WorkQueue searches_{4};
  WorkQueue stranger_searches_{4};
  WorkQueue builds_;
};

}  // namespace typesight
