#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "absl/cleanup/cleanup.h"
#include "core/base/status_macros.h"
#include "proto/checksum.h"
#include "server/daemon/fleet/inventory.h"
#include "server/service/queries/request_checks.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSha256Bytes = 32;

absl::StatusOr<v1::UploadRequest::Header> ReadHeader(Inventory::ReadUpload read,
                                                     uint64_t max_size) {
  v1::UploadRequest first;
  if (!read(first) || first.header().sha256().size() != kSha256Bytes) {
    return absl::InvalidArgumentError("an upload starts with a header that has a 32-byte SHA-256");
  }
  if (first.header().size() > max_size) {
    return absl::ResourceExhaustedError(
        fmt::format("the file has {} bytes, and the limit is {} (--max-file-size)",
                    first.header().size(), max_size));
  }
  return first.header();
}

absl::Status Receive(const v1::UploadRequest::Header& header, Inventory::ReadUpload read,
                     const fs::path& path) {
  std::error_code unknown;
  if (fs::space(path.parent_path(), unknown).available < header.size()) {
    return absl::ResourceExhaustedError("the daemon's disk has no room for the file");
  }
  ASSIGN_OR_RETURN(const FileDescriptor file, OpenFile(path, O_WRONLY | O_CREAT | O_EXCL));
  Sha256 checksum;
  uint64_t size = 0;
  for (v1::UploadRequest next; read(next);) {
    if (next.has_header()) return absl::InvalidArgumentError("an upload has only one header");
    size += next.chunk().size();
    if (size > header.size()) break;
    checksum.Add(next.chunk());
    if (!WriteAll(file.get(), next.chunk())) return FileError("write", path.filename());
  }
  if (size != header.size()) {
    return absl::DataLossError(
        fmt::format("{} bytes came, and the header says {}", size, header.size()));
  }
  if (std::move(checksum).Finish() != header.sha256()) {
    return absl::DataLossError("the file does not have the SHA-256 that the header says");
  }
  return absl::OkStatus();
}

absl::StatusOr<FileTraits> Judge(const Worker& worker, const fs::path& path, const BuildId& id) {
  const absl::StatusOr<Worker::Inspection> found = worker.Inspect(path);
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

// In a bucket only the size is compared, since the checksum would take a download.
bool IsIntact(Store& store, SourceFile stored, uint64_t size) {
  return stored.size == size && (store.is_remote() || store.Fetch(stored, {}, {}).ok());
}

}  // namespace

absl::Status Inventory::Upload(const Call& call, ReadUpload read, v1::UploadResponse& response) {
  const absl::Cleanup leave = [&] { --uploads_; };
  if (++uploads_ > options_.max_uploads) {
    return absl::ResourceExhaustedError(
        fmt::format("{} uploads are already under way (--max-uploads)", options_.max_uploads));
  }
  ASSIGN_OR_RETURN(const auto header, ReadHeader(read, options_.max_file_size));
  ASSIGN_OR_RETURN(const BuildId id, RequireBuildId(header.build_id()));
  ASSIGN_OR_RETURN(const std::optional<Contents> stored, AlreadyStored(id, header));
  if (stored) {
    AddPieces(*stored, *response.mutable_pieces());
    return absl::OkStatus();
  }

  ASSIGN_OR_RETURN(const ScratchDir staging, sources_.store().NewStaging());
  // Errors speak of a file by its name.
  SourceFile file = {
      .source = FileSource::kUpload, .size = header.size(), .path = staging.path() / "the file"};
  const absl::Status received = Receive(header, read, file.path);
  RETURN_IF_ERROR(call.Check());
  RETURN_IF_ERROR(received);
  // The child may write to its scratch folder, and must not change the file that it judges.
  ASSIGN_OR_RETURN(const ScratchDir scratch, ScratchDir::Under(staging.path()));
  ASSIGN_OR_RETURN(file.traits, Judge(Worker(options_.worker, scratch.path()), file.path, id));
  ASSIGN_OR_RETURN(const bool is_stored, Commit(id, file, header.sha256()));
  AddPieces(file.traits.contents, *response.mutable_pieces());
  response.set_stored(is_stored);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Contents>> Inventory::AlreadyStored(
    const BuildId& id, const v1::UploadRequest::Header& header) {
  if (IsMalformed(id)) return std::nullopt;
  const std::lock_guard lock(MutexFor(id));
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

std::optional<Contents> Inventory::AlreadyDeclined(const std::string& sha256,
                                                   const Inputs& stored) {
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

void Inventory::NoteDeclined(const std::string& sha256, const Inputs& stored, Contents contents) {
  constexpr size_t kMaxDeclined = 100'000;
  const std::lock_guard lock(declined_mutex_);
  if (declined_.size() == kMaxDeclined) declined_.clear();
  declined_[{sha256, stored.uploads}] = contents;
}

absl::StatusOr<bool> Inventory::Commit(const BuildId& id, SourceFile file,
                                       const std::string& sha256) {
  const std::lock_guard lock(MutexFor(id));
  ASSIGN_OR_RETURN(const Store::Uploads uploads, sources_.store().UploadsOf(id));
  RETURN_IF_ERROR(CheckAgainstBuild(id, file, uploads));

  const auto same = std::ranges::find(uploads, sha256, &Store::Upload::sha256);
  const bool is_new = same == uploads.end();
  const bool repairs = !is_new && !IsIntact(sources_.store(), same->file, file.size);
  // Any file may displace those of a malformed binary, unless the fault is its own damaged copy.
  if (repairs || !IsMalformed(id)) {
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
  RETURN_IF_ERROR(sources_.store().Add(id, file.path, file.traits, sha256, uploads));
  sources_.NoteChange(id);
  metrics_.CountUpload(file.size);
  spdlog::info("{}: stored an upload of {} bytes", id.Hex(), file.size);
  return true;
}

absl::StatusOr<std::vector<FileTraits>> Inventory::Weigh(const SourceFile& file,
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
  if (MayPass(found.status())) return found.status();
  if (found.ok()) theirs = found->traits;
  if (contested == kHasDwp) {
    ASSIGN_OR_RETURN(const Worker::Inspection ours,
                     worker.Inspect(file.path, needed.paths().debug));
    traits.back() = ours.traits;
  }
  return traits;
}

// Refuses code that is not the build's, and a package that holds none of its units.
absl::Status Inventory::CheckAgainstBuild(const BuildId& id, const SourceFile& file,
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
