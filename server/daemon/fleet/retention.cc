#include "server/daemon/fleet/retention.h"

#include <limits>

#include "absl/container/flat_hash_set.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

using Binaries = absl::btree_map<BuildId, Store::Uploads>;

class Sweep {
 public:
  Sweep(Inventory& inventory, Store& store, const Call& call,
        const v1::DeleteUnusedRequest& request, v1::DeleteUnusedResponse& response)
      : inventory_(inventory),
        store_(store),
        call_(call),
        is_dry_run_(request.dry_run()),
        response_(response),
        cutoff_(absl::Now() - absl::Hours(24) * request.unused_for_days()),
        stop_at_(call.WaitUntil(absl::InfiniteDuration())) {}

  absl::Status Run() && {
    ASSIGN_OR_RETURN(usages_, store_.usage().List({}, {}));
    RETURN_IF_ERROR(SweepBinaries());
    // Listed again, because a debug file that came meanwhile may need one of the alt files.
    if (!is_dry_run_) RETURN_IF_ERROR(ListBinaries());
    return SweepAltFiles();
  }

 private:
  absl::Status ListBinaries() {
    ASSIGN_OR_RETURN(binaries_, store_.List({}, std::numeric_limits<size_t>::max()));
    return absl::OkStatus();
  }

  static void AddAltIds(const Store::Uploads& uploads, absl::flat_hash_set<BuildId>& ids) {
    for (const Store::Upload& upload : uploads) ids.insert(upload.file.traits.alt_id);
  }

  absl::Status SweepBinaries() {
    RETURN_IF_ERROR(ListBinaries());
    for (auto& [id, uploads] : binaries_) {
      if (uploads.empty() || IsAltFile(uploads)) continue;
      const Usage& usage = usages_[id];
      if (!usage.latest()) response_.set_without_record(response_.without_record() + 1);
      if (!usage.IsIdleSince(cutoff_) || inventory_.HasServedSince(id, cutoff_)) continue;
      ASSIGN_OR_RETURN(const bool is_gone, Delete(id, uploads));
      if (is_gone) AddAltIds(std::exchange(uploads, {}), abandoned_);
    }
    return absl::OkStatus();
  }

  // One without a record goes with its last user. One with a record of its own may also serve a
  // debug file in a folder, or have come ahead of its debug file.
  absl::Status SweepAltFiles() {
    absl::flat_hash_set<BuildId> needed;
    for (const auto& [id, uploads] : binaries_) AddAltIds(uploads, needed);
    for (const auto& [id, uploads] : binaries_) {
      if (!IsAltFile(uploads) || needed.contains(id)) continue;
      const Usage& usage = usages_[id];
      if (usage.latest() ? usage.IsIdleSince(cutoff_) : abandoned_.contains(id)) {
        RETURN_IF_ERROR(Delete(id, uploads).status());
      }
    }
    return absl::OkStatus();
  }

  // Returns whether it did, or in a dry run would.
  absl::StatusOr<bool> Delete(const BuildId& id, const Store::Uploads& uploads) {
    RETURN_IF_ERROR(call_.Check());
    if (!is_dry_run_) {
      response_.set_is_partial(absl::Now() > stop_at_);
      if (response_.is_partial()) return false;
      const std::lock_guard lock(inventory_.MutexFor(id));
      UploadLock among_replicas = store_.LockFor(id);
      RETURN_IF_ERROR(among_replicas.Acquire("no file", call_));
      // The listing may be minutes old.
      ASSIGN_OR_RETURN(const Usage usage, store_.usage().Of(id));
      if (usage.latest() && !usage.IsIdleSince(cutoff_)) return false;
      RETURN_IF_ERROR(inventory_.Remove(id).status());
    }
    v1::DeleteUnusedResponse::Binary& binary = *response_.add_binaries();
    binary.set_build_id(id.bytes());
    binary.set_is_alt(IsAltFile(uploads));
    binary.set_idle_since(SecondsAtStartOf(usages_[id].latest()));
    for (const Store::Upload& upload : uploads) binary.set_size(binary.size() + upload.file.size);
    return true;
  }

  Inventory& inventory_;
  Store& store_;
  const Call& call_;
  const bool is_dry_run_;
  v1::DeleteUnusedResponse& response_;
  const absl::Time cutoff_;
  const absl::Time stop_at_;
  absl::btree_map<BuildId, Usage> usages_;
  Binaries binaries_;
  absl::flat_hash_set<BuildId> abandoned_;  // The alt files of the binaries that are gone.
};

}  // namespace

absl::Status DeleteUnused(Inventory& inventory, Store& store, const Call& call,
                          const v1::DeleteUnusedRequest& request,
                          v1::DeleteUnusedResponse& response) {
  if (request.unused_for_days() == 0) {
    return absl::InvalidArgumentError("a binary must have been unused for at least one day");
  }
  constexpr uint64_t kBytesOfListedBinary = 1024;
  RETURN_IF_ERROR(call.Reserve(store.roster().size().build_ids * kBytesOfListedBinary));
  return Sweep(inventory, store, call, request, response).Run();
}

}  // namespace typesight
