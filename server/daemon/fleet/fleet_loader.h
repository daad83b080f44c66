#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "server/daemon/monitoring/metrics.h"
#include "server/daemon/worker/worker.h"
#include "server/service/catalog/index_cache.h"
#include "server/service/catalog/loader.h"
#include "server/service/catalog/work_queue.h"
#include "server/sources/sources.h"

namespace typesight {

struct FleetLoaderOptions {
  WorkerOptions worker;
  DebuginfodOptions debuginfod;
  int builds = 1;
  int queue = 10'000;  // Binaries that are past the quick look and not yet finished.
  absl::Duration malformed_lifetime = absl::Hours(1);
  absl::Duration debuginfod_miss_lifetime = absl::Minutes(10);
};

// The daemon's loader. A load has three stages, each with its own threads, so that neither a long
// build nor a stalled server holds up a binary that does not need it:
//
//   look   choose among the files at hand, and open a cached index if it is as good
//   fetch  take an index from the bucket, or else files from the bucket and from debuginfod
//   build  index the files in a child process, and share the index through the bucket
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
  void Finish(Job& job, absl::StatusOr<IndexPtr> result);

  absl::StatusOr<Next> Look(Job& job);
  absl::StatusOr<Next> Fetch(Job& job);
  absl::StatusOr<Next> Build(Job& job);

  void WatchBucket(Job& job, absl::Time deadline);
  absl::Status ChooseInputs(Job& job);
  absl::StatusOr<int> CountDwarfSections(Job& job, SourceFile upload);
  bool ShouldSearch(const Job& job) const;
  void TakeSharedIndex(Job& job);
  absl::Status Search(Job& job);
  absl::Status SearchFor(Job& job, Contents piece);

  const FleetLoaderOptions options_;
  Sources& sources_;
  IndexCache& cache_;
  Metrics& metrics_;
  std::atomic<int> queued_ = 0;
  std::mutex sections_mutex_;
  absl::flat_hash_map<std::string, int> sections_;  // By the key of an upload.

  WorkQueue watches_{2};
  WorkQueue looks_{8};
  WorkQueue fetches_{8};
  WorkQueue builds_;
};

}  // namespace typesight
