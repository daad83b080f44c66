#pragma once

#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "core/base/build_id.h"
#include "server/service/catalog/index_name.h"
#include "server/sources/inputs.h"
#include "server/sources/object_store.h"
#include "server/sources/roster.h"
#include "server/sources/upload_lock.h"
#include "server/sources/usage_log.h"

namespace typesight {

// The uploaded files, and the indexes that replicas share, in the layout that docs/store.md gives.
// An object never changes and its name says what it is, so reading takes no lock. Thread-safe.
class Store {
 public:
  struct Upload {
    SourceFile file;
    uint32_t sequence = 0;  // Later uploads of one binary have higher numbers.
    std::string sha256;
  };
  using Uploads = std::vector<Upload>;  // The latest first.

  explicit Store(std::unique_ptr<ObjectStore> objects) : objects_(std::move(objects)) {}

  bool is_remote() const { return objects_->is_remote(); }
  Roster& roster() { return roster_; }
  UsageLog& usage() { return usage_; }
  UploadLock LockFor(const BuildId& id) { return {*objects_, id}; }

  absl::StatusOr<Uploads> UploadsOf(const BuildId& id);

  // The first `limit` binaries that follow `after`, which may be empty.
  absl::StatusOr<absl::btree_map<BuildId, Uploads>> List(const BuildId& after, size_t limit);

  absl::StatusOr<ScratchDir> NewStaging() { return objects_->NewStaging(); }

  // Adds a staged file durably. It follows `earlier`, and replaces any of them that it equals.
  absl::Status Add(const BuildId& id, const SourceFile& staged, const std::string& sha256,
                   const Uploads& earlier);

  // Gives an upload its path, in `scratch` if it must be copied. Fails with DATA_LOSS if it no
  // longer has its checksum.
  absl::Status Fetch(SourceFile& file, const std::filesystem::path& scratch,
                     const std::stop_token& stop);

  // Removes all that the store has of a binary, and returns whether it had any.
  absl::StatusOr<bool> Delete(const BuildId& id);

  // Indexes are for a remote store only. The most complete comes first.
  absl::StatusOr<std::vector<IndexName>> IndexesOf(const BuildId& id);
  absl::StatusOr<std::filesystem::path> FetchIndex(const BuildId& id, const IndexName& name,
                                                   const std::filesystem::path& scratch,
                                                   const std::stop_token& stop);
  absl::Status ShareIndex(const BuildId& id, const IndexName& name,
                          const std::filesystem::path& file);

 private:
  std::unique_ptr<ObjectStore> objects_;
  Roster roster_{*objects_};
  UsageLog usage_{*objects_};
};

// An alt file is filed under an id of its own, but is no binary.
bool IsAltFile(const Store::Uploads& uploads);

FileTraits WithoutDwarf(const FileTraits& traits);

// The best of a binary's uploads, without its alt file. Only the latest DWARF among them counts.
Inputs InputsFrom(const Store::Uploads& uploads);

}  // namespace typesight
