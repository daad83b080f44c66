#pragma once

#include <string>

#include "absl/status/status.h"
#include "core/base/build_id.h"
#include "server/service/catalog/call.h"
#include "server/sources/object_store.h"

namespace typesight {

// Lets one replica at a time judge and store a file of a binary, so that two conflicting files
// cannot each be taken for the first. It is an object that only one can create.
//
// A replica that is killed leaves its lock behind. The same file may pass it at once, as that is
// what the client tries next, and any other after a quarter of an hour.
class UploadLock {
 public:
  UploadLock(ObjectStore& objects, const BuildId& id);
  UploadLock(const UploadLock&) = delete;
  UploadLock& operator=(const UploadLock&) = delete;
  ~UploadLock();

  // For the file with this checksum. Waits some seconds, and then fails with UNAVAILABLE.
  absl::Status Acquire(const std::string& sha256, const Call& call);

 private:
  ObjectStore& objects_;
  const std::string key_;
  bool is_held_ = false;
};

}  // namespace typesight
