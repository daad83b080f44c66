#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/elf/binary_files.h"
#include "server/service/catalog/index_cache.h"
#include "server/service/catalog/loader.h"
#include "server/service/catalog/work_queue.h"

namespace typesight {

// The command line's loader. It indexes exactly the files that are registered for a binary, in
// this process; a binary without any has the most complete index that the cache holds.
class LocalLoader final : public Loader {
 public:
  explicit LocalLoader(const std::filesystem::path& cache_dir)
      : cache_(cache_dir, IndexCache::kDefaultBudget) {}

  // Returns whether that changes anything.
  bool Register(const BuildId& id, const BinaryFiles& files);

  void Start(std::shared_ptr<Load> load) override;

 private:
  std::optional<BinaryFiles> FilesOf(const BuildId& id);
  absl::StatusOr<IndexPtr> Build(Load& load, const BinaryFiles& files, const IndexName& name);

  IndexCache cache_;
  std::mutex mutex_;
  absl::flat_hash_map<BuildId, BinaryFiles> registered_;
  WorkQueue builds_{1};  // Each build uses every core.
};

}  // namespace typesight
