#pragma once

#include <cstdint>
#include <mutex>
#include <semaphore>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "server/daemon/fleet/inventory.h"
#include "server/daemon/monitoring/metrics.h"
#include "server/daemon/worker/worker.h"
#include "server/service/catalog/fair_share.h"

namespace typesight {

struct IntakeOptions {
  WorkerOptions worker;
  uint64_t max_file_size = 0;
  int max_uploads = 0;
};

// Decides which uploaded files go into the store, and puts them there. Thread-safe.
class Intake {
 public:
  Intake(IntakeOptions options, Inventory& inventory, Sources& sources, IndexCache& cache,
         Catalog& catalog, Metrics& metrics)
      : options_(std::move(options)),
        inventory_(inventory),
        sources_(sources),
        cache_(cache),
        catalog_(catalog),
        metrics_(metrics),
        slots_(options_.max_uploads) {}

  uint64_t max_file_size() const { return options_.max_file_size; }
  FairShare& slots() { return slots_; }

  // What the file with this header holds, if it need not be sent: it is stored and sound, or was
  // declined in favour of files that still are.
  absl::StatusOr<std::optional<Contents>> AlreadyStored(const BuildId& id,
                                                        const v1::UploadRequest::Header& header);

  absl::StatusOr<ScratchDir> NewStaging() { return sources_.store().NewStaging(); }

  // Whether `bytes` more fit in a staging folder, without taking the room of the cache.
  absl::Status CheckRoom(const std::filesystem::path& staging, uint64_t bytes);

  // What a staged file offers. Refuses one that is of no use to the build `id`.
  absl::StatusOr<FileTraits> Judge(const BuildId& id, const std::filesystem::path& file);

  // Returns whether the file was stored.
  absl::StatusOr<bool> Commit(const Call& call, const BuildId& id, SourceFile file,
                              const std::string& sha256);

 private:
  absl::StatusOr<std::optional<Contents>> FindStored(const BuildId& id,
                                                     const v1::UploadRequest::Header& header);
  std::optional<Contents> AlreadyDeclined(const std::string& sha256, const Inputs& stored);
  void NoteDeclined(const std::string& sha256, const Inputs& stored, Contents contents);

  // The traits of the stored files, and last those of `file`, as far as they bear on the choice
  // between them. A name does not say how many units a dwp has, nor whether the file is damaged.
  absl::StatusOr<std::vector<FileTraits>> Weigh(const SourceFile& file, const Inputs& stored);
  absl::Status CheckAgainstBuild(const BuildId& id, const SourceFile& file,
                                 const Store::Uploads& uploads);

  const IntakeOptions options_;
  Inventory& inventory_;
  Sources& sources_;
  IndexCache& cache_;
  Catalog& catalog_;
  Metrics& metrics_;
  FairShare slots_;
  // The memory of the children that judge files is in no budget, so there are only a few.
  std::counting_semaphore<> judges_{4};

  // By a file's checksum and the uploads that it added nothing to.
  std::mutex declined_mutex_;
  absl::flat_hash_map<std::pair<std::string, uint64_t>, Contents> declined_;
};

}  // namespace typesight
