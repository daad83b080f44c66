// Where a command's answers come from: a daemon, or a service in this process.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/session/form_flags.h"
#include "client/cli/session/known_files.h"
#include "client/client.h"
#include "client/connection.h"
#include "core/base/build_id.h"
#include "core/elf/binary_files.h"

namespace typesight {

class Service;

struct SessionOptions {
  std::vector<std::string> debug_dirs;
  std::string server;  // Empty for none.
  bool tls = false;
  // Paths.
  std::string tls_ca;
  std::string tls_cert;
  std::string tls_key;
  std::string token_file;

  FormFlags form;
};

// A binary that a command asks about.
struct Target {
  BuildId id;
  std::string name;  // For messages: "ld.bfd (build-id 6f1c…)".
  v1::BinaryStatus status;
  std::string search;   // Where its files were looked for, as FoundFiles::DescribeSearch puts it.
  std::string failure;  // As in FoundFiles.
  std::optional<v1::AddressForm> form;  // Of the addresses that the user gives.
  bool is_replaced = false;             // Another build is at the path that a profile gave.
  bool is_known_to_have_dwarf = false;

  bool is_ready() const { return status.state() == v1::BINARY_STATE_READY; }

  // A request about this binary.
  template <typename Request>
  Request NewRequest() const {
    Request request;
    request.set_build_id(id.bytes());
    if constexpr (requires { request.form(); }) {
      if (form) *request.mutable_form() = *form;
    }
    return request;
  }
};

// Fails, naming the flag that gave it, unless there is a folder at `path`.
absl::Status CheckIsFolder(std::string_view flag, const std::string& path);

class Session {
 public:
  static absl::StatusOr<std::unique_ptr<Session>> Open(const SessionOptions& options);
  ~Session();

  const Client& client() const { return *client_; }

  // Empty without a server.
  const std::optional<Connection>& connection() const { return connection_; }

  // Finds the file or build-id that a user named and waits for its index. Warns if it lacks debug
  // information. A binary that nobody has is no error, but is not ready.
  absl::StatusOr<Target> Find(const std::string& file_or_id);

  // The same, but fails with WhyNotReady.
  absl::StatusOr<Target> Require(const std::string& file_or_id);

  // Finds a binary that a profile saw at `path`, where there may be another build by now. `id` may
  // be empty, or cut as perf does. The fullest copy that is known counts. Warns of nothing.
  absl::StatusOr<Target> FindRecorded(const BuildId& id, const std::filesystem::path& path);

  // It is searched last, and need not exist.
  void AddDebugDir(std::filesystem::path folder);

  // The cause and the way out.
  absl::Status WhyNotReady(const Target& target) const;

  // What to try for a binary or debug file that is missing.
  std::string WayToSupply() const;

  // Warns unless the binary, which is ready, has all of its debug information.
  absl::Status CheckDebugInfo(const Target& target) const;

 private:
  explicit Session(const SessionOptions& options);

  absl::StatusOr<Target> FindFile(const std::filesystem::path& file);
  absl::StatusOr<Target> FindId(const BuildId& id, std::string name);
  absl::StatusOr<Target> IndexOrRecall(FoundFiles found, std::string name);
  absl::StatusOr<Target> Index(const FoundFiles& found, std::string name);
  absl::StatusOr<Target> Await(Target target);
  absl::StatusOr<v1::GetStatsResponse> Measure(const Target& target) const;
  SearchPlaces PlacesWithKnownFiles() const;

  std::string server_;
  SearchPlaces places_;
  v1::AddressForm form_;
  std::unique_ptr<Service> local_;
  std::optional<KnownFiles> known_;  // With `local_`.
  std::optional<Connection> connection_;
  std::optional<Client> client_;
  std::string awaited_;  // The name that the progress bar shows.
};

}  // namespace typesight
