#include "server/daemon/rpc/tls_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "absl/time/clock.h"
#include "core/base/files.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

constexpr unsigned kCertificateReloadSeconds = 1;

std::string PathOfCopy(const FileDescriptor& copy) {
  return fmt::format("/proc/self/fd/{}", copy.get());
}

// gRPC reads a pair again if its time, in seconds, changed meanwhile. So each version has its own.
absl::StatusOr<FileDescriptor> CopyInMemory(std::string_view text, int version) {
  FileDescriptor copy(memfd_create("tls", MFD_CLOEXEC));
  const std::array<timespec, 2> times = {{{.tv_sec = version}, {.tv_sec = version}}};
  if (!WriteAll(copy.get(), text) || futimens(copy.get(), times.data()) != 0) {
    return FileError("copy", "the files of TLS");
  }
  return copy;
}

// Keeps the number of `published`, and so its path.
void Publish(FileDescriptor copy, FileDescriptor& published) {
  if (published.get() < 0) {
    published = std::move(copy);
  } else {
    dup3(copy.get(), published.get(), O_CLOEXEC);
  }
}

absl::StatusOr<std::string> ReadOption(std::string_view flag, const std::string& path) {
  if (path.empty()) return "";
  absl::StatusOr<std::string> text = ReadFile(path);
  if (text.ok()) return *text + "\n";
  return absl::InvalidArgumentError(
      fmt::format("{}: {}", flag, std::string(text.status().message())));
}

// Returns when the certificate expires.
absl::StatusOr<absl::Time> CheckCopies(const Config& config, const std::string& identity,
                                       const std::string& authority) {
  const std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls(SSL_CTX_new(TLS_server_method()),
                                                         SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  std::tm expiry = {};
  if (SSL_CTX_use_certificate_chain_file(tls.get(), identity.c_str()) != 1 ||
      ASN1_TIME_to_tm(X509_get0_notAfter(SSL_CTX_get0_certificate(tls.get())), &expiry) != 1) {
    return absl::InvalidArgumentError(
        fmt::format("--tls-cert {} is not a PEM certificate", config.tls_cert));
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), identity.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return absl::InvalidArgumentError(
        fmt::format("--tls-key {} is not the unencrypted PEM key of --tls-cert", config.tls_key));
  }
  if (!config.tls_client_ca.empty() &&
      SSL_CTX_load_verify_file(tls.get(), authority.c_str()) != 1) {
    return absl::InvalidArgumentError(
        fmt::format("--tls-client-ca {} is not a PEM certificate", config.tls_client_ca));
  }
  return absl::FromTM(expiry, absl::UTCTimeZone());
}

}  // namespace

absl::Status TlsFiles::Reload() {
  ASSIGN_OR_RETURN(const std::string chain, ReadOption("--tls-cert", config_.tls_cert));
  ASSIGN_OR_RETURN(const std::string key, ReadOption("--tls-key", config_.tls_key));
  ASSIGN_OR_RETURN(const std::string clients, ReadOption("--tls-client-ca", config_.tls_client_ca));
  const std::string pair = config_.tls_key == config_.tls_cert ? chain : chain + key;
  if (pair + clients == loaded_) return absl::OkStatus();

  ASSIGN_OR_RETURN(FileDescriptor identity, CopyInMemory(pair, version_ + 1));
  ASSIGN_OR_RETURN(FileDescriptor authority, CopyInMemory(clients, version_ + 1));
  ERR_clear_error();
  ASSIGN_OR_RETURN(const absl::Time ends,
                   CheckCopies(config_, PathOfCopy(identity), PathOfCopy(authority)));
  const std::string when = absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", ends, absl::UTCTimeZone());
  if (ends < std::min(absl::Now(), expiry())) {
    return absl::InvalidArgumentError(
        fmt::format("--tls-cert {} expired at {}", config_.tls_cert, when));
  }
  Publish(std::move(identity), identity_);
  Publish(std::move(authority), authority_);
  loaded_ = pair + clients;
  ++version_;
  expiry_ = absl::ToUnixSeconds(ends);
  spdlog::log(ends < absl::Now() ? spdlog::level::err : spdlog::level::info,
              "serving a certificate that is valid until {}", when);
  return absl::OkStatus();
}

std::shared_ptr<grpc::ServerCredentials> TlsFiles::Credentials() const {
  const bool checks_clients = !config_.tls_client_ca.empty();
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          PathOfCopy(identity_), PathOfCopy(identity_),
          checks_clients ? PathOfCopy(authority_) : "", kCertificateReloadSeconds));
  options.watch_identity_key_cert_pairs();
  if (checks_clients) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

}  // namespace typesight
