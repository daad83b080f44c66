#include "server/sources/roster.h"

#include "server/sources/store_layout.h"

namespace typesight {

absl::StatusOr<std::vector<BuildId>> Roster::Refresh(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const uint64_t listing = ++listing_;
  lock.unlock();

  std::vector<BuildId> listed;
  uint64_t bytes = 0;
  const auto add = [&](const ObjectStore::Object& object) {
    bytes += object.size;
    std::optional<BuildId> id = OwnerOfKey(object.key);
    if (id && (listed.empty() || listed.back() != *id)) listed.push_back(*std::move(id));
    return !stop.stop_requested();
  };
  absl::Status status;
  for (const std::string_view folder : {kBinariesFolder, kIndexesFolder}) {
    if (status.ok()) status = objects_.Walk(std::string(folder), "", add, stop);
  }
  if (stop.stop_requested()) return absl::CancelledError();

  lock.lock();
  status_ = status;
  if (!status.ok()) return status;
  bytes_ = bytes;
  std::erase_if(listed,
                [&](const BuildId& id) { return !seen_.insert_or_assign(id, listing).second; });
  absl::erase_if(seen_, [&](const auto& entry) { return entry.second < listing; });
  return listed;
}

bool Roster::Contains(const BuildId& id) {
  const std::lock_guard lock(mutex_);
  return seen_.contains(id);
}

absl::Status Roster::status() {
  const std::lock_guard lock(mutex_);
  return status_;
}

void Roster::Add(const BuildId& id, uint64_t new_bytes) {
  const std::lock_guard lock(mutex_);
  seen_[id] = listing_;
  bytes_ += new_bytes;
}

Roster::Size Roster::size() {
  const std::lock_guard lock(mutex_);
  return {.bytes = bytes_, .build_ids = seen_.size()};
}

}  // namespace typesight
