#include "client/cli/session/session.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "client/cli/session/local_transport.h"
#include "client/cli/session/terminal.h"
#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/elf/debuginfod.h"
#include "core/elf/file_identity.h"
#include "server/service/service.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<fs::path> CacheDir() {
  // The XDG specification says to ignore a relative path, but whoever sets one means it.
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache != '\0') {
    return fs::path(cache) / "typesight";
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') {
    return fs::path(home) / ".cache" / "typesight";
  }
  return absl::FailedPreconditionError(
      "there is nowhere to keep indexes.\n  try: set XDG_CACHE_HOME or HOME");
}

// Empty if `path` is.
absl::StatusOr<std::string> ReadSecret(const std::string& path) {
  if (path.empty()) return "";
  std::ifstream file(path);
  if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path);
  return std::string(std::istreambuf_iterator<char>(file), {});
}

absl::StatusOr<ConnectionOptions> ConnectionOptionsFor(const SessionOptions& options) {
  ConnectionOptions connection{.server = options.server, .tls = options.tls};
  ASSIGN_OR_RETURN(connection.authority, ReadSecret(options.tls_ca));
  ASSIGN_OR_RETURN(connection.certificate, ReadSecret(options.tls_cert));
  ASSIGN_OR_RETURN(connection.private_key, ReadSecret(options.tls_key));
  ASSIGN_OR_RETURN(connection.token, ReadSecret(options.token_file));
  if (const char* token = std::getenv("TYPESIGHT_TOKEN"); token && options.token_file.empty()) {
    connection.token = token;
  }
  absl::StripAsciiWhitespace(&connection.token);
  if (!std::ranges::all_of(connection.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("the token must be one word of printable ASCII");
  }
  return connection;
}

FoundFiles CompleteByDebuginfod(FoundFiles found, SearchPlaces places) {
  if (!HasDebuginfodServers()) return found;
  std::map<BuildId, std::vector<fs::path>> known = {{found.id, {}}};
  for (const fs::path& file : {found.files.executable, found.files.debug, found.files.symbols}) {
    if (!file.empty()) known[found.id].push_back(file);
  }
  places.known_files = [&](const BuildId& id) { return known[id]; };
  absl::Status failure;
  const auto show = [](double done) {
    if (CanShowProgress()) ShowProgress("fetching from debuginfod", done);
  };
  const auto fetch = [&](DebuginfodFile kind, const BuildId& id) {
    const absl::StatusOr<fs::path> file = FetchFromDebuginfod(id, kind, show);
    ClearProgress();
    if (!file.ok()) {
      if (failure.ok() || absl::IsNotFound(failure)) failure = file.status();
      return;
    }
    known[id].push_back(*file);
    found = FindFiles(BuildId(found.id), places);
  };
  if (found.files.executable.empty()) fetch(DebuginfodFile::kExecutable, found.id);
  if (!found.has_dwarf) fetch(DebuginfodFile::kDebug, found.id);
  if (!found.missing_alt.empty()) fetch(DebuginfodFile::kDebug, found.missing_alt);
  if (failure.ok()) return found;
  found.failure = std::string(failure.message());
  found.looked_in.push_back(fmt::format("debuginfod ({})", found.failure));
  return found;
}

std::string NameOf(const fs::path& file, const BuildId& id) {
  return fmt::format("{} (build-id {})", file.filename().string(), id.Hex());
}

// How much a set of files, or an index of one, can answer. Without code there is nothing to sample.
struct Fullness {
  bool has_code = false;
  bool has_dwarf = false;
  bool has_all_dwarf = false;

  static Fullness Of(const FoundFiles& found) {
    return {!found.files.executable.empty(), found.has_dwarf,
            found.has_dwarf && found.missing_alt.empty()};
  }

  bool is_complete() const { return has_code && has_all_dwarf; }
  auto operator<=>(const Fullness&) const = default;
};

}  // namespace

absl::Status CheckIsFolder(std::string_view flag, const std::string& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("{} {}: {}", flag, path, error ? error.message() : "it is not a folder"));
}

Session::Session(const SessionOptions& options)
    : server_(options.server),
      places_(SearchPlaces::OnThisMachine({options.debug_dirs.begin(), options.debug_dirs.end()})) {
}

Session::~Session() = default;

absl::StatusOr<std::unique_ptr<Session>> Session::Open(const SessionOptions& options) {
  for (const std::string& folder : options.debug_dirs) {
    RETURN_IF_ERROR(CheckIsFolder("--debug-dir", folder));
  }
  std::unique_ptr<Session> session(new Session(options));
  ASSIGN_OR_RETURN(session->form_, ParseForm(options.form));
  // Someone is watching, who would rather hear of a wrong port at once.
  ClientOptions patience{.retry_for = std::chrono::seconds(1)};
  if (CanShowProgress()) {
    patience.progress = [&name = session->awaited_](const auto&, const v1::BinaryStatus& status) {
      if (status.state() != v1::BINARY_STATE_PENDING) return ClearProgress();
      ShowProgress(fmt::format("{}: {}", status.phase(), name), status.progress());
    };
  }
  if (options.server.empty()) {
    ASSIGN_OR_RETURN(const fs::path cache_dir, CacheDir());
    session->local_ = Service::Local(cache_dir);
    session->known_.emplace(cache_dir / "files");
    session->client_.emplace(LocalTransport(*session->local_), std::move(patience));
  } else {
    ASSIGN_OR_RETURN(ConnectionOptions connection, ConnectionOptionsFor(options));
    session->connection_.emplace(std::move(connection));
    session->client_.emplace(RemoteTransport(*session->connection_), std::move(patience));
  }
  return session;
}

absl::StatusOr<Target> Session::Await(Target target) {
  awaited_ = target.name;
  absl::StatusOr<v1::BinaryStatus> status = client_->Await(target.id.bytes());
  if (absl::IsUnavailable(status.status())) {
    return absl::UnavailableError(
        fmt::format("{}\n  try: check that typesightd listens there and whether it wants --tls, or "
                    "leave out --server",
                    std::string(status.status().message())));
  }
  ASSIGN_OR_RETURN(target.status, std::move(status));
  return target;
}

absl::StatusOr<v1::GetStatsResponse> Session::Measure(const Target& target) const {
  auto request = target.NewRequest<v1::GetStatsRequest>();
  request.add_addresses(0);  // Saves counting the whole binary.
  return client_->Ask<v1::GetStatsResponse>(request);
}

absl::StatusOr<Target> Session::Index(const FoundFiles& found, std::string name) {
  if (!found.files.executable.empty() || !found.files.debug.empty()) {
    local_->Register(found.id, found.files);
    known_->Remember(found);
  }
  return Await({.id = found.id,
                .name = std::move(name),
                .search = found.DescribeSearch(),
                .failure = found.failure,
                .is_known_to_have_dwarf = found.has_dwarf});
}

// An index from the time when all the files were there is better than some of the files.
absl::StatusOr<Target> Session::IndexOrRecall(FoundFiles found, std::string name) {
  if (Fullness::Of(found).is_complete()) return Index(found, std::move(name));
  if (Fullness::Of(found).has_code && !known_->HadDwarf(found.id)) {
    return Index(CompleteByDebuginfod(std::move(found), places_), std::move(name));
  }
  ASSIGN_OR_RETURN(Target cached,
                   Await({.id = found.id, .name = name, .search = found.DescribeSearch()}));
  Fullness fullness;
  if (cached.is_ready()) {
    ASSIGN_OR_RETURN(const v1::GetStatsResponse stats, Measure(cached));
    fullness = {stats.instructions() != 0, stats.units() != 0,
                stats.units() != 0 && cached.status.message().empty()};
  }
  if (!fullness.is_complete()) found = CompleteByDebuginfod(std::move(found), places_);
  cached.failure = found.failure;
  return fullness > Fullness::Of(found) ? cached : Index(found, std::move(name));
}

SearchPlaces Session::PlacesWithKnownFiles() const {
  SearchPlaces places = places_;
  places.known_files = [this](const BuildId& id) { return known_->Of(id); };
  return places;
}

absl::StatusOr<Target> Session::FindFile(const fs::path& file) {
  if (local_) {
    ASSIGN_OR_RETURN(FoundFiles found, FindFiles(file, places_));
    found = CompleteByDebuginfod(std::move(found), places_);
    return Index(found, NameOf(file, found.id));
  }
  ASSIGN_OR_RETURN(const FileIdentity identity, Identify(file));
  return Await({.id = identity.id, .name = NameOf(file, identity.id)});
}

absl::StatusOr<Target> Session::FindId(const BuildId& id, std::string name) {
  if (!local_) return Await({.id = id, .name = std::move(name)});
  return IndexOrRecall(FindFiles(id, PlacesWithKnownFiles()), std::move(name));
}

absl::StatusOr<Target> Session::FindRecorded(const BuildId& id, const fs::path& path) {
  const absl::StatusOr<FileIdentity> there = Identify(path);
  if (there.ok() && (id.empty() || id.StandsFor(there->id))) {
    if (!local_) return FindFile(path);
    ASSIGN_OR_RETURN(FoundFiles found, FindFiles(path, PlacesWithKnownFiles()));
    return IndexOrRecall(std::move(found), NameOf(path, there->id));
  }
  Target target{.name = path.string()};
  target.status.set_state(v1::BINARY_STATE_MISSING);
  if (!id.empty()) {
    const BuildId whole = CompleteId(known_ ? known_->Complete(id) : id, places_);
    ASSIGN_OR_RETURN(target,
                     FindId(whole, path.empty() ? "build-id " + id.Hex() : NameOf(path, id)));
  }
  target.is_replaced = there.ok();
  if (there.ok()) {
    target.search += fmt::format("\n  refused: {} is another build now", path.string());
  } else if (std::error_code ignored; target.failure.empty() && fs::exists(path, ignored)) {
    target.failure = std::string(there.status().message());
  }
  return target;
}

absl::StatusOr<Target> Session::Find(const std::string& file_or_id) {
  std::error_code ignored;
  const std::optional<BuildId> id = ParseBuildId(file_or_id);
  const fs::file_type type = fs::status(file_or_id, ignored).type();
  if (!id && type == fs::file_type::not_found) {
    return absl::NotFoundError(fmt::format(
        "{} is neither a file nor a build-id.\n"
        "  try: the path of an ELF file, or the hex digits that `readelf -n FILE` prints",
        file_or_id));
  }
  const bool is_id = id && type != fs::file_type::regular;
  ASSIGN_OR_RETURN(Target target,
                   is_id ? FindId(*id, "build-id " + id->Hex()) : FindFile(file_or_id));
  if (target.is_ready()) RETURN_IF_ERROR(CheckDebugInfo(target));
  target.form = form_;
  return target;
}

absl::StatusOr<Target> Session::Require(const std::string& file_or_id) {
  ASSIGN_OR_RETURN(Target target, Find(file_or_id));
  if (!target.is_ready()) return WhyNotReady(target);
  return target;
}

absl::Status Session::WhyNotReady(const Target& target) const {
  switch (target.status.state()) {
    case v1::BINARY_STATE_MISSING:
      return absl::NotFoundError(fmt::format("{} {}.{}\n  try: {}",
                                             local_ ? "cannot find" : "the daemon does not have",
                                             target.name, target.search, WayToSupply()));
    case v1::BINARY_STATE_PENDING:
      return absl::UnavailableError(target.name + " is still being indexed.\n  try: again later");
    case v1::BINARY_STATE_UNREACHABLE:
      return absl::UnavailableError(
          fmt::format("cannot get {}: {}", target.name, target.status.message()));
    default:
      return absl::FailedPreconditionError(
          fmt::format("cannot index {}: {}", target.name, target.status.message()));
  }
}

void Session::AddDebugDir(fs::path folder) { places_.debug_dirs.push_back(std::move(folder)); }

std::string Session::WayToSupply() const {
  return local_ ? "--debug-dir DIR, or set DEBUGINFOD_URLS"
                : "typesight upload FILE --server " + server_;
}

absl::Status Session::CheckDebugInfo(const Target& target) const {
  std::string lack = target.status.message();
  if (lack.empty() && !target.is_known_to_have_dwarf) {
    ASSIGN_OR_RETURN(const v1::GetStatsResponse stats, Measure(target));
    if (stats.units() == 0) {
      lack = target.failure.empty()
                 ? "has no debug information"
                 : "lacks debug information that could not be had: " + target.failure;
    }
  }
  if (!lack.empty()) {
    Warn(fmt::format("{} {}.{}\n  try: {}", target.name, lack, target.search, WayToSupply()));
  }
  return absl::OkStatus();
}

}  // namespace typesight
