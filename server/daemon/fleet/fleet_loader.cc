#include "server/daemon/fleet/fleet_loader.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <condition_variable>
#include <mutex>

#include "core/base/guarded.h"
#include "core/base/status_macros.h"
#include "server/daemon/fleet/debuginfod_search.h"

namespace typesight {
namespace {

// How long a cached index is held back, in case the bucket says that it is out of date.
constexpr absl::Duration kBucketPatience = absl::Seconds(1);
// How long files at hand wait for debuginfod's first byte before they are indexed as they are.
constexpr int kDebuginfodPatienceSeconds = 3;
// How long a look waits for a scan that may find its file.
constexpr absl::Duration kScanPatience = absl::Seconds(2);
// The strangers that wait for a scan or for the bucket. Any more are judged by what is known.
constexpr int kMaxProbingStrangers = 200;

}  // namespace

struct FleetLoader::Job : std::enable_shared_from_this<Job> {
  // An index of exactly the files at hand, or of better ones that have gone since. Uploads go only
  // when they are deleted, and their indexes must go with them.
  bool Accepts(const IndexName& index) const {
    return index.HasOnlyUploads(name.uploads) &&
           (index.inputs == name.inputs ||
            (index.contents != name.contents && Includes(index.contents, name.contents)));
  }

  // What the best index so far, or else the files at hand, have.
  Contents contents() const { return best ? best->name().contents : inputs.contents(); }

  bool has_nothing() const { return !best && inputs.empty(); }

  absl::Status NeedScratch(IndexCache& cache) {
    if (scratch) return absl::OkStatus();
    ASSIGN_OR_RETURN(ScratchDir made, cache.NewScratch());
    scratch.emplace(std::move(made));
    return absl::OkStatus();
  }

  void NoteLooked() {
    const std::lock_guard lock(mutex);
    has_looked = true;
    looked.notify_all();
  }

  std::shared_ptr<Load> load;
  Inputs inputs;
  IndexName name;  // Of the files that were at hand at the start.
  IndexPtr best;   // An acceptable index, which debuginfod might yet better.
  std::optional<ScratchDir> scratch;
  bool asks_store = true;  // False for a stranger that is judged by the roster alone.
  std::optional<FairShare::Claim> place;  // In a queue.
  bool is_queued = false;

  std::mutex mutex;  // For the two that follow.
  bool has_looked = false;
  std::condition_variable looked;
};

struct FleetLoader::Next {
  IndexPtr index;
  WorkQueue* queue = nullptr;
  Stage stage = nullptr;
};

FleetLoader::FleetLoader(const FleetLoaderOptions& options, Sources& sources, IndexCache& cache,
                         Metrics& metrics)
    : options_(options),
      sources_(sources),
      cache_(cache),
      metrics_(metrics),
      queued_(options.queue),
      queued_strangers_(options.queue),
      probing_strangers_(kMaxProbingStrangers),
      builds_(options.builds) {}

// The stages post to each other, so all must stop before any is destroyed.
FleetLoader::~FleetLoader() {
  for (WorkQueue* queue : {&watches_, &looks_, &stranger_looks_, &fetches_, &searches_,
                           &stranger_searches_, &builds_}) {
    queue->Stop();
  }
}

void FleetLoader::Start(std::shared_ptr<Load> load) {
  const auto job = std::make_shared<Job>();
  job->load = std::move(load);
  Run(&FleetLoader::Triage, job);
}

bool FleetLoader::IsStranger(const BuildId& id) {
  Store& store = sources_.store();
  if (store.roster().Contains(id) || sources_.folders().MayHave(id) ||
      !cache_.FilesOf(id).empty()) {
    return false;
  }
  if (store.is_remote()) return true;
  const absl::StatusOr<Store::Uploads> uploads = store.UploadsOf(id);
  return uploads.ok() && uploads->empty();
}

// Runs on the caller's thread, so that whoever asks about thousands of strangers pays for that.
absl::StatusOr<FleetLoader::Next> FleetLoader::Triage(Job& job) {
  const Load& load = *job.load;
  const bool is_remote = sources_.store().is_remote();
  if (load.current || !IsStranger(load.id)) {
    if (is_remote && !load.current) {
      watches_.Post([this, job = job.shared_from_this(), deadline = absl::Now() + kBucketPatience] {
        WatchBucket(*job, deadline);
      });
    }
    return Next{.queue = &looks_, .stage = &FleetLoader::Look};
  }
  const bool may_probe = job.place.emplace(probing_strangers_, load.caller).TryGrow(1);
  // Most of the requests are kept for ids that are asked about for the first time.
  job.asks_store = is_remote && may_probe && bucket_probes_.TryTake(load.is_first ? 0 : 0.75);
  if (is_remote && !job.asks_store) RETURN_IF_ERROR(sources_.store().roster().status());
  if (job.asks_store || (may_probe && sources_.folders().IsScanDue())) {
    return Next{.queue = &stranger_looks_, .stage = &FleetLoader::Look};
  }
  ASSIGN_OR_RETURN(job.name, job.inputs.Name());
  return Enqueue(job);
}

// Serves what is cached if the look is late. A stalled bucket holds all the threads that look.
void FleetLoader::WatchBucket(Job& job, absl::Time deadline) {
  std::unique_lock lock(job.mutex);
  if (job.looked.wait_until(lock, absl::ToChronoTime(deadline), [&] { return job.has_looked; })) {
    return;
  }
  Load& load = *job.load;
  const auto open = [&] {
    return absl::StatusOr<IndexPtr>(cache_.Open(load.id, nullptr, IsAnyIndex));
  };
  if (IndexPtr cached = Guarded(open).value_or(nullptr)) {
    spdlog::warn("{}: the bucket is slow to reply, so the cached index is served", load.id.Hex());
    load.TakeLong(std::move(cached));
  }
}

void FleetLoader::Post(WorkQueue& queue, Stage stage, std::shared_ptr<Job> job) {
  queue.Post([this, stage, job = std::move(job)] { Run(stage, job); });
}

void FleetLoader::Run(Stage stage, const std::shared_ptr<Job>& job) {
  if (job->load->stop.stop_requested()) return Finish(*job, absl::CancelledError());
  const absl::StatusOr<Next> next = Guarded([&] { return (this->*stage)(*job); });
  // What is thrown, as for a lack of memory or threads, says nothing of the binary.
  if (absl::IsInternal(next.status())) {
    return Finish(*job, absl::UnavailableError(next.status().message()));
  }
  if (!next.ok()) return Finish(*job, next.status());
  if (next->index) return Finish(*job, next->index);
  Post(*next->queue, next->stage, job);
}

void FleetLoader::Finish(Job& job, absl::StatusOr<IndexPtr> result) {
  job.NoteLooked();
  job.scratch.reset();
  job.place.reset();
  Load& load = *job.load;
  if (job.is_queued && !result.ok() && !absl::IsNotFound(result.status()) &&
      !MayPass(result.status())) {
    result = RememberFailure(job, result.status());
  }
  if (!result.ok() && job.best) result = job.best;
  if (!load.stop.stop_requested()) NoteUse(job, result.value_or(nullptr));
  load.Finish(std::move(result));
}

// A binary in use is looked at again and again, so this notes every day on which it is used.
void FleetLoader::NoteUse(const Job& job, const IndexPtr& served) {
  sources_.NoteUse(job.load->id, job.inputs);
  if (served && served->name().uploads != 0) sources_.store().usage().NoteUse(job.load->id);
}

// Returns the failure as callers will see it.
absl::Status FleetLoader::RememberFailure(Job& job, absl::Status failure) const {
  LoadHistory& history = job.load->history;
  absl::Duration lifetime = options_.malformed_lifetime;
  // The machine may only have been busy. If not, the indexer is left to hang ever more rarely.
  if (absl::IsDeadlineExceeded(failure)) {
    failure = absl::UnavailableError(failure.message());
    lifetime = BackOff(options_.worker.time_limit / 10, ++history.timeouts, 6 * lifetime);
  }
  history.failed_inputs = job.name;
  history.failure = failure;
  history.failed_until = absl::Now() + lifetime;
  return failure;
}

absl::Status FleetLoader::ChooseInputs(Job& job) {
  const BuildId& id = job.load->id;
  ASSIGN_OR_RETURN(Store::Uploads uploads,
                   job.asks_store ? sources_.store().UploadsOf(id) : Store::Uploads());
  ASSIGN_OR_RETURN(job.inputs, sources_.Choose(id, uploads));
  // An upload's name need not say how full its DWARF is, and then it loses to any in a folder.
  const auto debug = std::ranges::find_if(uploads, [](const Store::Upload& upload) {
    return (upload.file.traits.contents & kHasDwarf) != 0;
  });
  if (debug != uploads.end() && debug->file.traits.dwarf_sections == 0 &&
      job.inputs.debug->source != FileSource::kUpload) {
    ASSIGN_OR_RETURN(debug->file.traits.dwarf_sections, CountDwarfSections(job, debug->file));
    ASSIGN_OR_RETURN(job.inputs, sources_.Choose(id, uploads));
  }
  // A file may have come a moment ago. If so, this load is stopped and another starts.
  if (job.inputs.missing() != 0)
    sources_.Rescan(job.load->current ? absl::ZeroDuration() : kScanPatience);
  RETURN_IF_ERROR(sources_.folders().CheckConflict(id));
  const absl::StatusOr<IndexName> name = job.inputs.Name();
  if (!name.ok()) return absl::UnavailableError(name.status().message());
  job.name = *name;
  return absl::OkStatus();
}

// A damaged file has none.
absl::StatusOr<int> FleetLoader::CountDwarfSections(Job& job, SourceFile upload) {
  std::unique_lock lock(sections_mutex_);
  if (const auto known = sections_.find(upload.key); known != sections_.end()) return known->second;
  lock.unlock();
  RETURN_IF_ERROR(job.NeedScratch(cache_));
  const std::filesystem::path& scratch = job.scratch->path();
  const absl::Status fetched = sources_.store().Fetch(upload, scratch, job.load->stop);
  const absl::StatusOr<Worker::Inspection> found =
      fetched.ok() ? Worker(options_.worker, scratch, job.load->stop).Inspect(upload.path)
                   : fetched;
  if (MayPass(found.status()) || absl::IsCancelled(found.status())) return found.status();
  lock.lock();
  return sections_[upload.key] = found.ok() ? found->traits.dwarf_sections : 0;
}

bool FleetLoader::ShouldSearch(const Job& job) const {
  return !options_.debuginfod.urls.empty() && !Includes(job.contents(), kComplete) &&
         absl::Now() >= job.load->history.searched_until;
}

absl::StatusOr<FleetLoader::Next> FleetLoader::Look(Job& job) {
  Load& load = *job.load;
  absl::Status error = ChooseInputs(job);
  job.NoteLooked();
  if (!error.ok()) {
    // What is indexed is still served while the store is away.
    if (MayPass(error)) {
      job.best = cache_.Open(load.id, load.current, IsAnyIndex);
    }
    if (job.best) {
      spdlog::warn("{}: the cached index is served: {}", load.id.Hex(), error.ToString());
    }
    return error;
  }
  // Noted now too, or a sweep could take the files while the job waits in a queue.
  sources_.NoteUse(load.id, job.inputs);
  cache_.RemoveIf(load.id,
                  [&](const IndexName& name) { return !name.HasOnlyUploads(job.name.uploads); });
  job.best =
      cache_.Open(load.id, load.current, [&](const IndexName& name) { return job.Accepts(name); });
  return Enqueue(job);
}

// Ends the look.
absl::StatusOr<FleetLoader::Next> FleetLoader::Enqueue(Job& job) {
  Load& load = *job.load;
  if (load.history.failed_inputs == job.name && absl::Now() < load.history.failed_until) {
    return load.history.failure;
  }
  if (!ShouldSearch(job)) {
    load.history.search_failure = absl::OkStatus();
    if (job.best) return Next{job.best};
    if (job.inputs.empty()) {
      return absl::NotFoundError(fmt::format("no file has the build-id {}", load.id.Hex()));
    }
  }
  if (!job.place.emplace(job.has_nothing() ? queued_strangers_ : queued_, load.caller).TryGrow(1)) {
    return absl::ResourceExhaustedError(
        fmt::format("this caller's share of {} binaries waiting to be {} is taken (--max-queue)",
                    options_.queue, job.has_nothing() ? "searched for" : "indexed"));
  }
  job.is_queued = true;
  load.TakeLong(job.best);
  if (sources_.store().is_remote() && job.asks_store && !job.best) {
    return Next{.queue = job.has_nothing() ? &stranger_looks_ : &fetches_,
                .stage = &FleetLoader::Fetch};
  }
  return AfterFetch(job);
}

// Whatever goes wrong with a shared index, one can still be built.
absl::StatusOr<FleetLoader::Next> FleetLoader::Fetch(Job& job) {
  Load& load = *job.load;
  load.Report("fetching", 0);
  Store& store = sources_.store();
  for (const IndexName& name : store.IndexesOf(load.id).value_or(std::vector<IndexName>())) {
    if (job.best || !job.Accepts(name)) continue;
    RETURN_IF_ERROR(job.NeedScratch(cache_));
    const auto file = store.FetchIndex(load.id, name, job.scratch->path(), load.stop);
    if (file.ok()) job.best = cache_.Add(load.id, name, *file).value_or(nullptr);
  }
  return AfterFetch(job);
}

FleetLoader::Next FleetLoader::AfterFetch(Job& job) {
  if (!ShouldSearch(job)) return AfterSearch(job);
  return {.queue = job.has_nothing() ? &stranger_searches_ : &searches_,
          .stage = &FleetLoader::Search};
}

absl::StatusOr<FleetLoader::Next> FleetLoader::Search(Job& job) {
  Load& load = *job.load;
  load.Report("fetching", 0);
  RETURN_IF_ERROR(job.NeedScratch(cache_));
  // Once they are served, the next search can take its time.
  DebuginfodOptions options = options_.debuginfod;
  if (!job.best && !job.inputs.empty()) {
    options.stall_seconds = std::min(options.stall_seconds, kDebuginfodPatienceSeconds);
  }
  const Worker worker(options_.worker, job.scratch->path(), load.stop);
  const absl::Status searched = DebuginfodSearch(options, worker, sources_, load.id, job.inputs)
                                    .Run(job.best ? job.contents() : 0);
  LoadHistory& history = load.history;
  history.search_failure = MayPass(searched) ? searched : absl::OkStatus();
  if (!MayPass(searched)) {
    history.searched_until =
        absl::Now() + BackOff(options_.debuginfod_miss_lifetime, ++history.vain_searches,
                              options_.longest_debuginfod_miss);
  }
  if (job.inputs.empty()) RETURN_IF_ERROR(searched);
  return AfterSearch(job);
}

FleetLoader::Next FleetLoader::AfterSearch(Job& job) {
  const Contents at_hand = job.inputs.contents();
  if (job.best && (job.contents() == at_hand || !Includes(at_hand, job.contents()))) {
    return {job.best};
  }
  job.load->Report("queued", 0);
  return {.queue = &builds_, .stage = &FleetLoader::Build};
}

absl::StatusOr<FleetLoader::Next> FleetLoader::Build(Job& job) {
  Load& load = *job.load;
  Inputs& inputs = job.inputs;
  RETURN_IF_ERROR(job.NeedScratch(cache_));
  // Uploads are fetched only now, so that a long queue does not fill the disk.
  load.Report("fetching", 0);
  RETURN_IF_ERROR(sources_.FetchUploads(inputs, job.scratch->path(), load.stop));
  ASSIGN_OR_RETURN(const IndexName name, inputs.Name());

  const absl::Time start = absl::Now();
  const bool is_trusted = std::ranges::all_of(
      inputs.files(), [](const SourceFile* file) { return file->source == FileSource::kFolder; });
  const absl::StatusOr<std::filesystem::path> file =
      Worker(options_.worker, job.scratch->path(), load.stop)
          .Index(inputs.paths(), is_trusted, std::bind_front(&Load::Report, &load));
  if (load.stop.stop_requested()) return absl::CancelledError();
  metrics_.CountBuild(file.ok(), absl::Now() - start);
  if (absl::IsResourceExhausted(file.status())) cache_.MakeRoom();
  RETURN_IF_ERROR(file.status());
  spdlog::info("{}: indexed in {:.2f} s", load.id.Hex(),
               absl::ToDoubleSeconds(absl::Now() - start));

  ASSIGN_OR_RETURN(IndexPtr index, cache_.Add(load.id, name, *file));
  if (sources_.store().is_remote()) {
    load.TakeLong(index);
    const absl::Status shared =
        sources_.store().ShareIndex(load.id, name, cache_.PathOf(load.id, name));
    if (!shared.ok()) {
      spdlog::warn("{}: the index is not shared: {}", load.id.Hex(), shared.ToString());
    }
  }
  return Next{std::move(index)};
}

}  // namespace typesight
