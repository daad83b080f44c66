#include "server/daemon/fleet/fleet_loader.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <condition_variable>
#include <mutex>

#include "core/base/status_macros.h"

namespace typesight {
namespace {

// How long a cached index is held back, in case the bucket says that it is out of date.
constexpr absl::Duration kBucketPatience = absl::Seconds(1);

}  // namespace

struct FleetLoader::Job {
  // An index of exactly the files at hand, or of better ones that have gone since. Uploads go only
  // when they are deleted, and their indexes must go with them.
  bool Accepts(const IndexName& index) const {
    return index.HasOnlyUploads(name.uploads) &&
           (index.inputs == name.inputs ||
            (index.contents != name.contents && Includes(index.contents, name.contents)));
  }

  // What the best index so far, or else the files at hand, have.
  Contents contents() const { return best ? best->name().contents : inputs.contents(); }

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
      builds_(options.builds) {}

// The stages post to each other, so all must stop before any is destroyed.
FleetLoader::~FleetLoader() {
  for (WorkQueue* queue : {&watches_, &looks_, &fetches_, &builds_}) queue->Stop();
}

void FleetLoader::Start(std::shared_ptr<Load> load) {
  const auto job = std::make_shared<Job>();
  job->load = std::move(load);
  if (sources_.store().is_remote() && !job->load->current) {
    watches_.Post(
        [this, job, deadline = absl::Now() + kBucketPatience] { WatchBucket(*job, deadline); });
  }
  Post(looks_, &FleetLoader::Look, job);
}

// Serves what is cached if the look is late. A stalled bucket holds all the threads that look.
void FleetLoader::WatchBucket(Job& job, absl::Time deadline) {
  std::unique_lock lock(job.mutex);
  if (job.looked.wait_until(lock, absl::ToChronoTime(deadline), [&] { return job.has_looked; })) {
    return;
  }
  Load& load = *job.load;
  if (IndexPtr cached = cache_.Open(load.id, nullptr, IsAnyIndex)) {
    spdlog::warn("{}: the bucket is slow to reply, so the cached index is served", load.id.Hex());
    load.TakeLong(std::move(cached));
  }
}

void FleetLoader::Post(WorkQueue& queue, Stage stage, std::shared_ptr<Job> job) {
  queue.Post([this, stage, job = std::move(job)] {
    const absl::StatusOr<Next> next =
        job->load->stop.stop_requested() ? absl::CancelledError() : (this->*stage)(*job);
    if (!next.ok()) return Finish(*job, next.status());
    if (next->index) return Finish(*job, next->index);
    Post(*next->queue, next->stage, job);
  });
}

void FleetLoader::Finish(Job& job, absl::StatusOr<IndexPtr> result) {
  job.NoteLooked();
  job.scratch.reset();
  if (job.is_queued) --queued_;
  Load& load = *job.load;
  if (job.is_queued && !result.ok() && !absl::IsNotFound(result.status()) &&
      !MayPass(result.status())) {
    load.history.failed_inputs = job.name;
    load.history.failure = result.status();
    load.history.failed_until = absl::Now() + options_.malformed_lifetime;
  }
  load.Finish(!result.ok() && job.best ? job.best : std::move(result));
}

absl::Status FleetLoader::ChooseInputs(Job& job) {
  const BuildId& id = job.load->id;
  ASSIGN_OR_RETURN(Store::Uploads uploads, sources_.store().UploadsOf(id));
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
  if (job.inputs.missing() != 0) sources_.Rescan();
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
  cache_.RemoveIf(load.id,
                  [&](const IndexName& name) { return !name.HasOnlyUploads(job.name.uploads); });
  job.best =
      cache_.Open(load.id, load.current, [&](const IndexName& name) { return job.Accepts(name); });

  if (load.history.failed_inputs == job.name && absl::Now() < load.history.failed_until) {
    return load.history.failure;
  }
  const bool searches = ShouldSearch(job);
  if (!searches && job.best) return Next{job.best};
  if (!searches && job.inputs.empty()) {
    return absl::NotFoundError(fmt::format("no file has the build-id {}", load.id.Hex()));
  }
  job.is_queued = true;
  if (++queued_ > options_.queue) {
    return absl::ResourceExhaustedError(
        fmt::format("{} binaries are already waiting to be indexed (--max-queue)", options_.queue));
  }
  load.TakeLong(job.best);
  return Next{.queue = &fetches_, .stage = &FleetLoader::Fetch};
}

absl::StatusOr<FleetLoader::Next> FleetLoader::Fetch(Job& job) {
  Load& load = *job.load;
  if (!sources_.store().is_remote() && !ShouldSearch(job)) {
    return Next{.queue = &builds_, .stage = &FleetLoader::Build};
  }
  load.Report("fetching", 0);
  RETURN_IF_ERROR(job.NeedScratch(cache_));
  if (sources_.store().is_remote() && !job.best) TakeSharedIndex(job);

  if (ShouldSearch(job)) {
    const absl::Status searched = Search(job);
    if (!MayPass(searched)) {
      load.history.searched_until = absl::Now() + options_.debuginfod_miss_lifetime;
    }
    if (job.inputs.empty()) RETURN_IF_ERROR(searched);
  }
  const Contents at_hand = job.inputs.contents();
  if (job.best && (job.contents() == at_hand || !Includes(at_hand, job.contents()))) {
    return Next{job.best};
  }
  load.Report("queued", 0);
  return Next{.queue = &builds_, .stage = &FleetLoader::Build};
}

// Whatever goes wrong here, the index can still be built.
void FleetLoader::TakeSharedIndex(Job& job) {
  const Load& load = *job.load;
  Store& store = sources_.store();
  for (const IndexName& name : store.IndexesOf(load.id).value_or(std::vector<IndexName>())) {
    if (!job.Accepts(name)) continue;
    const auto file = store.FetchIndex(load.id, name, job.scratch->path(), load.stop);
    if (file.ok()) job.best = cache_.Add(load.id, name, *file).value_or(nullptr);
    if (job.best) return;
  }
}

// Adds to the inputs what debuginfod has and they lack. Returns the worst that happened.
absl::Status FleetLoader::Search(Job& job) {
  absl::Status worst;
  const auto search_among = [&](Contents pieces) {
    for (const Contents piece : {kHasDwarf, kHasCode, kHasAlt}) {
      if ((job.inputs.missing() & pieces & piece) == 0 || MayPass(worst)) continue;
      const absl::Status status = SearchFor(job, piece);
      if (!status.ok() && (worst.ok() || !absl::IsNotFound(status))) worst = status;
    }
  };
  // What an index already has is fetched again only if there is something to add to it.
  const Contents indexed = job.best ? job.contents() : 0;
  search_among(~indexed);
  const bool lacks_only_alt = (kComplete & ~indexed) == kHasAlt;
  if (lacks_only_alt || !Includes(indexed, job.inputs.contents())) {
    search_among(indexed);
    if (lacks_only_alt) search_among(kHasAlt);
  }
  return worst;
}

absl::Status FleetLoader::SearchFor(Job& job, Contents piece) {
  const Load& load = *job.load;
  Inputs& inputs = job.inputs;
  const BuildId id = piece == kHasAlt ? inputs.debug->traits.alt_id : load.id;
  const Worker worker(options_.worker, job.scratch->path(), load.stop);
  const DebuginfodFile kind =
      piece == kHasCode ? DebuginfodFile::kExecutable : DebuginfodFile::kDebug;
  ASSIGN_OR_RETURN(const std::filesystem::path path,
                   worker.Download(options_.debuginfod, id, kind));
  ASSIGN_OR_RETURN(const Worker::Inspection found, worker.Inspect(path));
  std::error_code ignored;
  const SourceFile file = {.source = FileSource::kDebuginfod,
                           .traits = found.traits,
                           .size = std::filesystem::file_size(path, ignored),
                           .path = path};
  if (found.id != id) {
    return absl::FailedPreconditionError(
        fmt::format("debuginfod sent a file of another build ({})", found.id.Hex()));
  }
  if (piece == kHasAlt) {
    inputs.alt = file;
  } else if (!inputs.Offer(file)) {
    return absl::NotFoundError("debuginfod has nothing better");
  }
  return sources_.AddAlt(load.id, inputs);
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
