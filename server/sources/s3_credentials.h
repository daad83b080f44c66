#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace typesight {

struct S3Keys {
  std::string access_key;
  std::string secret_key;
  std::string session_token;  // May be empty.
  absl::Time expiry = absl::InfiniteFuture();
};

// The keys of a bucket, renewed before they expire. Thread-safe.
class S3Credentials {
 public:
  using Source = std::function<absl::StatusOr<S3Keys>()>;

  // Takes the first source that the variables of AWS's SDKs name, in the order of docs/store.md.
  // It never asks an instance's metadata service, whose role is the node's and not the daemon's.
  static absl::StatusOr<std::unique_ptr<S3Credentials>> FromEnvironment(const std::string& region);

  explicit S3Credentials(Source source) : source_(std::move(source)) {}

  // While they cannot be renewed, it gives the old ones for as long as those last.
  absl::StatusOr<S3Keys> Get();

  // Says that the bucket refused `keys`. Returns whether there are others to try.
  bool Replace(const S3Keys& keys);

 private:
  void Renew(std::unique_lock<std::mutex>& lock);

  const Source source_;
  std::mutex renewal_mutex_;  // Held while the source is asked, and taken before `mutex_`.
  std::mutex mutex_;
  absl::StatusOr<S3Keys> keys_;
  absl::Time renew_at_ = absl::InfinitePast();
};

}  // namespace typesight
