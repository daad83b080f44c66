#pragma once

#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/build_id.h"
#include "core/base/files.h"
#include "server/service/catalog/loaded_index.h"

namespace typesight {

// The indexes on disk, as indexes/BUILD-ID/NAME. Beyond its budget, the least recently used go.
// Thread-safe, and several processes may share the folder.
class IndexCache {
 public:
  static constexpr uint64_t kDefaultBudget = uint64_t{20} << 30;

  struct File {
    IndexName name;
    uint64_t size = 0;
    int64_t last_use = 0;  // In nanoseconds since 1970.
  };

  // A file takes its room for as long as it is mapped, so whoever maps them must know.
  using OnEviction = std::function<void(const BuildId&, const IndexName&)>;

  IndexCache(const std::filesystem::path& cache_dir, uint64_t budget, OnEviction on_eviction = {});

  std::vector<BuildId> Ids() const;

  // The most complete first.
  std::vector<File> FilesOf(const BuildId& id) const;

  // The most complete sound index of `id` that is `wanted`, or null. That is `current` if its
  // name is wanted. Damaged files are removed.
  IndexPtr Open(const BuildId& id, const IndexPtr& current,
                absl::FunctionRef<bool(const IndexName&)> wanted);

  // Where an index can be made before it is added.
  absl::StatusOr<ScratchDir> NewScratch();

  // Moves a finished index out of a scratch folder, and opens it.
  absl::StatusOr<IndexPtr> Add(const BuildId& id, const IndexName& name,
                               const std::filesystem::path& file);

  // Returns whether there was any to remove.
  bool RemoveIf(const BuildId& id, absl::FunctionRef<bool(const IndexName&)> unwanted);

  // Frees a quarter of the cache whatever the budget, for when the disk is full. If that has not
  // helped twice, the rest stays until an index fits again.
  void MakeRoom();

  // What files that are kept in `folder` must leave free there for the cache to work. That is
  // nothing on another volume, and at most half of what the cache and those files can have
  // together.
  uint64_t RoomNeededBeside(const std::filesystem::path& folder, uint64_t bytes_there);

  // The size of all indexes, as far as this process knows.
  uint64_t bytes();

  std::filesystem::path PathOf(const BuildId& id, const IndexName& name) const;

 private:
  void Remove(const BuildId& id, const IndexName& name) const;

  // Measures the cache, and if it exceeds `limit` evicts down to a little less.
  void EvictTo(uint64_t limit);

  const std::filesystem::path indexes_dir_;
  const std::filesystem::path scratch_dir_;
  const uint64_t budget_;
  const OnEviction on_eviction_;

  std::mutex mutex_;
  int vain_evictions_ = 0;
  std::optional<uint64_t> bytes_;  // Measured when first needed, so that a start is quick.
};

}  // namespace typesight
