#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/files.h"
#include "core/base/status_macros.h"

namespace typesight {

// Durable files under keys such as "v1/binaries/6f1c/NAME". Keys hold only lower-case letters,
// digits and "/.-". Thread-safe.
class ObjectStore {
 public:
  struct Object {
    std::string key;
    uint64_t size = 0;
  };

  virtual ~ObjectStore() = default;

  // Whether using it takes the network, so that a replica is better off with a finished index.
  virtual bool is_remote() const = 0;

  // Visits the objects under `folder`, which ends in a slash, in the order of their keys, from
  // after the key `after` until `visit` returns false.
  virtual absl::Status Walk(const std::string& folder, const std::string& after,
                            absl::FunctionRef<bool(const Object&)> visit,
                            const std::stop_token& stop) = 0;

  // Where a file should be written if it is to be put.
  virtual absl::StatusOr<ScratchDir> NewStaging() = 0;

  // Returns once the object is durable. It appears whole or not at all. May move the file away.
  virtual absl::Status Put(const std::string& key, const std::filesystem::path& file) = 0;

  // For small objects. Creating one fails with ALREADY_EXISTS for all but one of those who try, on
  // whatever machine. It may be empty for a moment, or after a crash.
  virtual absl::Status Create(const std::string& key, std::string_view text) = 0;
  virtual absl::StatusOr<std::string> Read(const std::string& key) = 0;

  // A path at which the object can be read: its own, or else that of a copy in `scratch`.
  virtual absl::StatusOr<std::filesystem::path> Get(const std::string& key,
                                                    const std::filesystem::path& scratch,
                                                    const std::stop_token& stop) = 0;

  // Succeeds also if there is no such object.
  virtual absl::Status Remove(const std::string& key) = 0;

  absl::StatusOr<std::vector<Object>> List(const std::string& folder) {
    std::vector<Object> objects;
    absl::Status status = Walk(folder, "",
                               [&](const Object& object) {
                                 objects.push_back(object);
                                 return true;
                               },
                               {});
    if (!status.ok()) return status;
    return objects;
  }

  // Returns whether there were any.
  absl::StatusOr<bool> RemoveAll(const std::string& folder) {
    ASSIGN_OR_RETURN(const std::vector<Object> objects, List(folder));
    for (const Object& object : objects) RETURN_IF_ERROR(Remove(object.key));
    return !objects.empty();
  }
};

// Each key is a path under `root`, which is made when it is first written to.
std::unique_ptr<ObjectStore> FolderStore(const std::filesystem::path& root);

}  // namespace typesight
