#pragma once

#include <array>
#include <cstdint>
#include <mutex>

#include "absl/status/status.h"
#include "server/service/catalog/catalog.h"
#include "server/service/catalog/index_cache.h"
#include "server/sources/sources.h"
#include "typesight/v1/binary_service.pb.h"

namespace typesight {

// The calls of BinaryService that list and remove files. proto/ documents them. Thread-safe.
class Inventory {
 public:
  Inventory(Sources& sources, IndexCache& cache, Catalog& catalog)
      : sources_(sources), cache_(cache), catalog_(catalog) {}

  absl::Status ListBinaries(const Call& call, const v1::ListBinariesRequest& request,
                            v1::ListBinariesResponse& response);
  absl::Status FindMissing(const Call& call, const v1::FindMissingRequest& request,
                           v1::FindMissingResponse& response);
  absl::Status Delete(const Call& call, const v1::DeleteRequest& request,
                      v1::DeleteResponse& response);

  // Whether indexing has shown that one of the files of `id` is at fault.
  bool HasBadFile(const BuildId& id);

  // By this replica's cache, which also knows of uses that never reached the store's record.
  bool HasServedSince(const BuildId& id, absl::Time time);

  // Held while the uploads of `id` are judged or changed.
  std::mutex& MutexFor(const BuildId& id) { return mutexes_[absl::HashOf(id) % mutexes_.size()]; }

  // Needs that mutex. Returns whether there was anything to remove.
  absl::StatusOr<bool> Remove(const BuildId& id);

 private:
  absl::Status Describe(const BuildId& id, const Store::Uploads& uploads, const Usage& usage,
                        v1::BinaryInfo& info);

  Sources& sources_;
  IndexCache& cache_;
  Catalog& catalog_;
  std::array<std::mutex, 256> mutexes_;
};

// Appends the pieces of the API that `contents` amounts to.
void AddPieces(Contents contents, google::protobuf::RepeatedField<int>& pieces);

// A day as the API gives it: since 1970, or 0 for none.
int64_t SecondsAtStartOf(std::optional<absl::CivilDay> day);

}  // namespace typesight
