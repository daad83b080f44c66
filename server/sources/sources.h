#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "server/sources/binary_dirs.h"
#include "server/sources/store.h"

namespace typesight {

// The files that the daemon has at hand: in its store and in its folders. Thread-safe.
class Sources {
 public:
  // `on_change` is told of each binary whose files changed.
  Sources(std::unique_ptr<ObjectStore> objects, BinaryDirs::Options folders,
          const FileReader& reader, std::function<void(const BuildId&)> on_change);

  Store& store() { return store_; }
  BinaryDirs& folders() { return folders_; }

  // The best files of `id` among its `uploads` and in the folders. It fetches none.
  absl::StatusOr<Inputs> Choose(const BuildId& id, const Store::Uploads& uploads);

  // Gives `inputs` the alt file that they need, if the store or a folder has it.
  absl::Status AddAlt(const BuildId& id, Inputs& inputs);

  // Gives a path to each of the inputs that is an upload.
  absl::Status FetchUploads(Inputs& inputs, const std::filesystem::path& scratch,
                            const std::stop_token& stop);

  // Puts on record that the uploads among `inputs` are in use.
  void NoteUse(const BuildId& id, const Inputs& inputs);

  // Notices what changed in the folders, or waits up to `patience` for a scan that is under way.
  void Rescan(absl::Duration patience = {});

  // Notices the binaries that others have added to the store.
  absl::Status Survey(const std::stop_token& stop);

  // Announces a change to the files of `id`, which may be an alt file that others wait for.
  void NoteChange(const BuildId& id);

 private:
  Store store_;
  BinaryDirs folders_;
  std::function<void(const BuildId&)> on_change_;

  std::mutex mutex_;
  absl::flat_hash_map<BuildId, absl::flat_hash_set<BuildId>> waiting_for_alt_;
};

}  // namespace typesight
