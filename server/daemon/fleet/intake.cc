#include "server/daemon/fleet/intake.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "absl/cleanup/cleanup.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// In a bucket only the size is compared, since the checksum would take a download.
bool IsIntact(Store& store, SourceFile stored, uint64_t size) {
  return stored.size == size && (store.is_remote() || store.Fetch(stored, {}, {}).ok());
}

}  // namespace

absl::Status Intake::CheckRoom(const fs::path& staging, uint64_t bytes) {
  std::error_code unknown;
  const uint64_t available = fs::space(staging, unknown).available;
  if (available < bytes) {
    return absl::ResourceExhaustedError("the daemon's disk has no room for the file");
  }
  // A file for a bucket is here only until it has been sent.
  Store& store = sources_.store();
  const uint64_t for_cache =
      store.is_remote() ? 0 : cache_.RoomNeededBeside(staging, store.roster().size().bytes);
  if (available - bytes >= for_cache) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      fmt::format("the daemon's disk has no room for the file, as its last {} KiB are for indexes "
                  "(--max-cache). Grow the volume, or try: typesight delete --unused-for 90d",
                  for_cache >> 10));
}

absl::StatusOr<FileTraits> Intake::Judge(const BuildId& id, const fs::path& file) {
  judges_.acquire();
  const absl::Cleanup release = [&] { judges_.release(); };
  // The child may write to its scratch folder, and must not change the file that it judges.
  ASSIGN_OR_RETURN(const ScratchDir scratch, ScratchDir::Under(file.parent_path()));
  const absl::StatusOr<Worker::Inspection> found =
      Worker(options_.worker, scratch.path()).Inspect(file);
  if (!found.ok()) {
    return MayPass(found.status()) ? found.status()
                                   : absl::InvalidArgumentError(found.status().message());
  }
  if (found->traits.contents == 0) {
    return absl::InvalidArgumentError("the file has no code, symbols or debug information");
  }
  if (found->traits.contents != kHasDwp && found->id != id) {
    return absl::InvalidArgumentError(
        fmt::format("the file has the build-id {}, not {}", found->id.Hex(), id.Hex()));
  }
  return found->traits;
}

absl::StatusOr<std::optional<Contents>> Intake::AlreadyStored(
    const BuildId& id, const v1::UploadRequest::Header& header) {
  if (inventory_.HasBadFile(id)) return std::nullopt;
  const std::lock_guard lock(inventory_.MutexFor(id));
  ASSIGN_OR_RETURN(const std::optional<Contents> stored, FindStored(id, header));
  // Whoever uploads a binary again still wants it kept.
  if (stored) RETURN_IF_ERROR(sources_.store().usage().RecordUpload(id));
  return stored;
}

absl::StatusOr<std::optional<Contents>> Intake::FindStored(
    const BuildId& id, const v1::UploadRequest::Header& header) {
  ASSIGN_OR_RETURN(const Store::Uploads uploads, sources_.store().UploadsOf(id));
  const Inputs stored = InputsFrom(uploads);
  const auto same = std::ranges::find(uploads, header.sha256(), &Store::Upload::sha256);
  if (same == uploads.end()) return AlreadyDeclined(header.sha256(), stored);
  if (!IsIntact(sources_.store(), same->file, header.size())) return std::nullopt;
  // A package that displaced it may have come before there was a debug file to judge them by.
  if (same->file.traits.contents == kHasDwp && stored.dwp->key != same->file.key) {
    return std::nullopt;
  }
  // Another replica may have taken it since this one found it missing.
  if (const auto known = catalog_.Peek(id);
      known && !known->index && known->status.state() != v1::BINARY_STATE_PENDING) {
    sources_.NoteChange(id);
  }
  return same->file.traits.contents;
}

std::optional<Contents> Intake::AlreadyDeclined(const std::string& sha256, const Inputs& stored) {
  std::unique_lock lock(declined_mutex_);
  const auto declined = declined_.find({sha256, stored.uploads});
  if (declined == declined_.end()) return std::nullopt;
  const Contents contents = declined->second;
  lock.unlock();
  const auto is_intact = [&](const SourceFile* file) {
    return IsIntact(sources_.store(), *file, file->size);
  };
  return std::ranges::all_of(stored.files(), is_intact) ? std::optional(contents) : std::nullopt;
}

void Intake::NoteDeclined(const std::string& sha256, const Inputs& stored, Contents contents) {
  constexpr size_t kMaxDeclined = 100'000;
  const std::lock_guard lock(declined_mutex_);
  if (declined_.size() == kMaxDeclined) declined_.clear();
  declined_[{sha256, stored.uploads}] = contents;
}

absl::StatusOr<bool> Intake::Commit(const Call& call, const BuildId& id, SourceFile file,
                                    const std::string& sha256) {
  const std::lock_guard lock(inventory_.MutexFor(id));
  UploadLock among_replicas = sources_.store().LockFor(id);
  RETURN_IF_ERROR(among_replicas.Acquire(sha256, call));
  ASSIGN_OR_RETURN(const Store::Uploads uploads, sources_.store().UploadsOf(id));
  RETURN_IF_ERROR(CheckAgainstBuild(id, file, uploads));
  // First, so that no file is ever stored with only an older record.
  RETURN_IF_ERROR(sources_.store().usage().RecordUpload(id));

  const auto same = std::ranges::find(uploads, sha256, &Store::Upload::sha256);
  const bool is_new = same == uploads.end();
  const bool repairs = !is_new && !IsIntact(sources_.store(), same->file, file.size);
  // Any file may displace those that could not be indexed, unless the fault is its own damaged
  // copy.
  if (repairs || !inventory_.HasBadFile(id)) {
    const Inputs stored = InputsFrom(uploads);
    const Contents offered = file.traits.contents;

    ASSIGN_OR_RETURN(std::vector<FileTraits> rivals, Weigh(file, stored));
    // Of two packages that hold as much, the later one is taken, and so of two alt files.
    const bool wins_ties = is_new && offered == kHasDwp;
    if (wins_ties) std::ranges::rotate(rivals, rivals.end() - 1);
    const size_t position = wins_ties ? 0 : rivals.size() - 1;
    const FileChoice choice = ChooseFiles(rivals);
    const bool adds = offered == kHasAlt ? is_new : choice.Uses(position);

    // The latest DWARF and the latest dwp are the ones used, so a loser must not offer its own.
    if (choice.debug != position) file.traits = WithoutDwarf(file.traits);
    if (choice.dwp != position) file.traits.contents &= ~kHasDwp;
    if (file.traits.contents == 0 || (!adds && !repairs)) {
      NoteDeclined(sha256, stored, offered);
      return false;
    }
  }
  RETURN_IF_ERROR(sources_.store().Add(id, file, sha256, uploads));
  sources_.NoteChange(id);
  metrics_.CountUpload(file.size);
  spdlog::info("{}: stored an upload of {} bytes", id.Hex(), file.size);
  return true;
}

absl::StatusOr<std::vector<FileTraits>> Intake::Weigh(const SourceFile& file,
                                                      const Inputs& stored) {
  std::vector<FileTraits> traits = stored.TraitsOffered();
  traits.push_back(file.traits);
  const Contents contested = file.traits.contents & stored.contents() & (kHasDwarf | kHasDwp);
  if (contested == 0) return traits;

  Inputs needed;
  if ((stored.contents() & kHasDwarf) != 0) needed.debug = stored.debug;
  if (contested == kHasDwp) needed.dwp = stored.dwp;
  const SourceFile& rival = contested == kHasDwp ? *needed.dwp : *needed.debug;
  FileTraits& theirs = traits[std::ranges::find(stored.offered, rival.key, &SourceFile::key) -
                              stored.offered.begin()];
  theirs = {};  // Any file is better than a damaged one.

  ASSIGN_OR_RETURN(const ScratchDir scratch, cache_.NewScratch());
  absl::Status fetched = sources_.FetchUploads(needed, scratch.path(), {});
  if (absl::IsDataLoss(fetched)) return traits;
  if (!fetched.ok()) return fetched;
  const Worker worker(options_.worker, scratch.path());
  const absl::StatusOr<Worker::Inspection> found = worker.Inspect(rival.path, needed.paths().debug);
  if (MayPass(found.status()) || absl::IsOutOfRange(found.status())) return found.status();
  if (found.ok()) theirs = found->traits;
  if (contested == kHasDwp) {
    ASSIGN_OR_RETURN(const Worker::Inspection ours,
                     worker.Inspect(file.path, needed.paths().debug));
    traits.back() = ours.traits;
  }
  return traits;
}

// Refuses code that is not the build's, and a package that holds none of its units.
absl::Status Intake::CheckAgainstBuild(const BuildId& id, const SourceFile& file,
                                       const Store::Uploads& uploads) {
  ASSIGN_OR_RETURN(Inputs known, sources_.Choose(id, uploads));
  const bool is_dwp = file.traits.contents == kHasDwp;
  std::optional<SourceFile>& other = is_dwp ? known.debug : known.executable;
  const Contents needed = is_dwp ? kHasDwarf : kHasCode;
  if (!other || (other->traits.contents & needed) == 0) return absl::OkStatus();
  if (!is_dwp && (file.traits.contents & kHasCode) == 0) return absl::OkStatus();

  ASSIGN_OR_RETURN(const ScratchDir scratch, cache_.NewScratch());
  if (other->source == FileSource::kUpload) {
    absl::Status fetched = sources_.store().Fetch(*other, scratch.path(), {});
    if (absl::IsDataLoss(fetched)) return absl::OkStatus();  // This file may be its repair.
    if (!fetched.ok()) return fetched;
  }
  const Worker worker(options_.worker, scratch.path());
  if (is_dwp) {
    ASSIGN_OR_RETURN(const Worker::Inspection dwp, worker.Inspect(file.path, other->path));
    return dwp.traits.packaged_units != 0
               ? absl::OkStatus()
               : absl::InvalidArgumentError(
                     fmt::format("the dwp holds none of the units of build-id {}", id.Hex()));
  }
  ASSIGN_OR_RETURN(const bool differs, worker.CodeDiffers(file.path, other->path));
  if (!differs) return absl::OkStatus();
  spdlog::warn("{}: refused an upload whose code differs from what is known", id.Hex());
  return absl::AlreadyExistsError(fmt::format(
      "conflict: build-id {} is known with different code; delete it first to replace it",
      id.Hex()));
}

}  // namespace typesight
