#include "server/sources/upload_lock.h"

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "core/base/status_macros.h"
#include "server/sources/store_layout.h"

namespace typesight {
namespace {

constexpr absl::Duration kLockLease = absl::Minutes(15);
constexpr absl::Duration kLockPatience = absl::Seconds(20);
constexpr int kPollsOfEmptyLock = 20;  // After which its holder is not just about to write it.

// A lock reads "SHA256 SECONDS-SINCE-1970".
bool HasExpired(const std::string& lock) {
  int64_t taken = 0;
  return !absl::SimpleAtoi(lock.substr(lock.find(' ') + 1), &taken) ||
         absl::Now() > absl::FromUnixSeconds(taken) + kLockLease;
}

}  // namespace

UploadLock::UploadLock(ObjectStore& objects, const BuildId& id)
    : objects_(objects), key_(FolderOf(kLocksFolder, id) + "lock") {}

UploadLock::~UploadLock() {
  if (is_held_) objects_.Remove(key_).IgnoreError();
}

absl::Status UploadLock::Acquire(const std::string& sha256, const Call& call) {
  const std::string file = absl::BytesToHexString(sha256);
  const absl::Time until = call.WaitUntil(kLockPatience);
  int times_empty = 0;
  do {
    absl::Status created =
        objects_.Create(key_, fmt::format("{} {}", file, absl::ToUnixSeconds(absl::Now())));
    if (!absl::IsAlreadyExists(created)) {
      is_held_ = created.ok();
      return created;
    }
    // It may be gone already, and then the next attempt gets it.
    const absl::StatusOr<std::string> holder = objects_.Read(key_);
    is_held_ = holder.ok() && holder->starts_with(file);
    if (is_held_) return absl::OkStatus();
    if (holder.ok() &&
        (holder->empty() ? ++times_empty > kPollsOfEmptyLock : HasExpired(*holder))) {
      RETURN_IF_ERROR(objects_.Remove(key_));
    }
    absl::SleepFor(kCancellationPoll);
    RETURN_IF_ERROR(call.Check());
  } while (absl::Now() < until);
  return absl::UnavailableError("another replica is storing a file of this build-id: try again");
}

}  // namespace typesight
