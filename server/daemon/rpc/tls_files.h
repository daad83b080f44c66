#pragma once

#include <grpcpp/security/server_credentials.h>

#include <atomic>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "core/base/file_descriptor.h"
#include "server/daemon/config/config.h"

namespace typesight {

// The last certificate, key and client authority that worked together. gRPC would take up whatever
// it finds, such as a new certificate with the old key, and then fail every handshake. So it is
// given copies in memory to watch, which change only once the originals have been checked.
class TlsFiles {
 public:
  explicit TlsFiles(const Config& config) : config_(config) {}

  // After an error, the files are those from before. One thread at a time may call it.
  absl::Status Reload();

  // Needs a Reload that succeeded.
  std::shared_ptr<grpc::ServerCredentials> Credentials() const;

  // Of the certificate that is served. Thread-safe.
  absl::Time expiry() const { return absl::FromUnixSeconds(expiry_); }

 private:
  const Config& config_;
  std::string loaded_;  // All that the files held.
  int version_ = 0;
  FileDescriptor identity_;  // The key and the chain in one file, so that they change as one.
  FileDescriptor authority_;
  std::atomic<int64_t> expiry_ = 0;
};

}  // namespace typesight
