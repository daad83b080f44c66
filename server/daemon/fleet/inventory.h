#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/daemon/monitoring/metrics.h"
#include "server/daemon/worker/worker.h"
#include "server/service/catalog/catalog.h"
#include "server/service/catalog/index_cache.h"
#include "server/sources/sources.h"
#include "typesight/v1/binary_service.pb.h"

namespace typesight {

struct InventoryOptions {
  WorkerOptions worker;
  uint64_t max_file_size = 0;
  int max_uploads = 0;
};

// The calls of BinaryService that list, add and remove files. proto/ documents them. Thread-safe.
class Inventory {
 public:
  // Reads the next message of a stream, or returns false at its end.
  using ReadUpload = absl::FunctionRef<bool(v1::UploadRequest&)>;

  Inventory(InventoryOptions options, Sources& sources, IndexCache& cache, Catalog& catalog,
            Metrics& metrics)
      : options_(std::move(options)),
        sources_(sources),
        cache_(cache),
        catalog_(catalog),
        metrics_(metrics) {}

  absl::Status ListBinaries(const Call& call, const v1::ListBinariesRequest& request,
                            v1::ListBinariesResponse& response);
  absl::Status FindMissing(const Call& call, const v1::FindMissingRequest& request,
                           v1::FindMissingResponse& response);
  absl::Status Upload(const Call& call, ReadUpload read, v1::UploadResponse& response);
  absl::Status Delete(const Call& call, const v1::DeleteRequest& request,
                      v1::DeleteResponse& response);

 private:
  absl::Status Describe(const BuildId& id, const Store::Uploads& uploads, v1::BinaryInfo& info);
  bool IsMalformed(const BuildId& id);

  // What the file with this header holds, if it need not be sent: it is stored and sound, or was
  // declined in favour of files that still are.
  absl::StatusOr<std::optional<Contents>> AlreadyStored(const BuildId& id,
                                                        const v1::UploadRequest::Header& header);

  std::optional<Contents> AlreadyDeclined(const std::string& sha256, const Inputs& stored);
  void NoteDeclined(const std::string& sha256, const Inputs& stored, Contents contents);
  // Returns whether the file was stored.
  absl::StatusOr<bool> Commit(const BuildId& id, SourceFile file, const std::string& sha256);

  // The traits of the stored files, and last those of `file`, as far as they bear on the choice
  // between them. A name does not say how many units a dwp has, nor whether the file is damaged.
  absl::StatusOr<std::vector<FileTraits>> Weigh(const SourceFile& file, const Inputs& stored);
  absl::Status CheckAgainstBuild(const BuildId& id, const SourceFile& file,
                                 const Store::Uploads& uploads);

  // Held while the uploads of `id` are judged or changed.
  std::mutex& MutexFor(const BuildId& id) { return mutexes_[absl::HashOf(id) % mutexes_.size()]; }

  const InventoryOptions options_;
  Sources& sources_;
  IndexCache& cache_;
  Catalog& catalog_;
  Metrics& metrics_;
  std::atomic<int> uploads_ = 0;
  std::array<std::mutex, 256> mutexes_;

  // By a file's checksum and the uploads that it added nothing to.
  std::mutex declined_mutex_;
  absl::flat_hash_map<std::pair<std::string, uint64_t>, Contents> declined_;
};

// Appends the pieces of the API that `contents` amounts to.
void AddPieces(Contents contents, google::protobuf::RepeatedField<int>& pieces);

}  // namespace typesight
