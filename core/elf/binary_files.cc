#include "core/elf/binary_files.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "core/base/files.h"
#include "core/base/mapping.h"
#include "core/base/status_macros.h"
#include "core/elf/file_choice.h"
#include "core/elf/file_identity.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// The ways in which an id may be written in a path: old perf files pad ids with zeros, which hides
// their true length.
std::vector<std::string> SpellingsOf(const BuildId& id) {
  std::vector<std::string> spellings = {id.Hex()};
  for (const size_t bytes : {8, 16, 20}) {
    std::string hex = id.Key();
    if (hex.size() > 2 * bytes || bytes == id.bytes().size()) continue;
    hex.resize(2 * bytes, '0');
    spellings.push_back(std::move(hex));
  }
  return spellings;
}

bool IsFile(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

fs::path RealPath(const fs::path& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored);
}

bool HasCrc(const fs::path& path, uint32_t crc) {
  const absl::StatusOr<Mapping> file = Mapping::OfFile(path);
  return file.ok() && libdeflate_crc32(0, file->bytes().data(), file->bytes().size()) == crc;
}

class Search {
 public:
  Search(const BuildId& id, const SearchPlaces& places) : places_(places) { found_.id = id; }

  void Adopt(const fs::path& path, const FileIdentity& identity) {
    paths_.push_back(path);
    identities_.push_back(identity);
    traits_.push_back(TraitsOf(identity));
    const FileChoice choice = ChooseFiles(traits_);
    const auto path_of = [&](std::optional<size_t> file) { return file ? paths_[*file] : ""; };
    found_.files.executable = path_of(choice.executable);
    found_.files.debug = path_of(choice.debug);
    found_.files.symbols = path_of(choice.symbols);
    found_.files.dwp = path_of(choice.dwp);
    if (choice.executable) executable_ = identities_[*choice.executable];
    if (choice.debug) debug_ = identities_[*choice.debug];
    found_.has_dwarf = debug_.has_dwarf;
  }

  FoundFiles Run() && {
    if (!found_.has_dwarf && !found_.files.executable.empty()) found_.looked_in = {"the file"};
    const std::vector<fs::path> known = KnownFiles(found_.id);
    for (const fs::path& path : known) Try(path);  // All of them, as a later one may be fuller.
    if (!is_complete()) TryUntilComplete(PathsById(found_.id));
    TryUntilComplete(LinkedDebugPaths());
    if (found_.has_dwarf) {
      if (!found_.files.executable.empty()) found_.looked_in.clear();
      found_.files.may_read_dwo = places_.follow_links;
      FindAlt();
      FindDwp(known);
    }
    return std::move(found_);
  }

 private:
  bool is_complete() const { return found_.has_dwarf && !found_.files.executable.empty(); }

  std::vector<fs::path> KnownFiles(const BuildId& id) const {
    return places_.known_files ? places_.known_files(id) : std::vector<fs::path>();
  }

  void TryUntilComplete(const std::vector<fs::path>& paths) {
    for (const fs::path& path : paths) {
      if (!is_complete()) Try(path);
    }
  }

  void Try(const fs::path& path) {
    if (path == found_.files.executable) return;
    if (const std::optional<FileIdentity> identity = Check(path, found_.id)) Adopt(path, *identity);
  }

  // Empty, with the cause recorded, unless the file is of the build `id`.
  std::optional<FileIdentity> Check(const fs::path& path, const BuildId& id) {
    found_.looked_in.push_back(path);
    if (!IsFile(path)) return std::nullopt;
    const absl::StatusOr<FileIdentity> identity = places_.identify(path);
    if (!identity.ok()) {
      found_.failure = found_.refused.emplace_back(identity.status().message());
      return std::nullopt;
    }
    if (identity->is_dwp) return std::nullopt;
    // Without build-ids, only the checksum in the link ties a debug file to its executable.
    const bool is_tied_by_crc =
        id == found_.id && !executable_.has_build_id && !executable_.debug_link.empty();
    if (identity->id == id || (is_tied_by_crc && HasCrc(path, executable_.debug_link_crc))) {
      return *identity;
    }
    found_.refused.push_back(fmt::format(
        "{} belongs to another build ({})", path.native(),
        identity->has_build_id ? "build-id " + identity->id.Hex() : "it has no build-id"));
    return std::nullopt;
  }

  // The usual places, and those of the unusual ones that exist.
  std::vector<fs::path> PathsById(const BuildId& id) const {
    std::vector<fs::path> paths;
    if (id.empty()) return paths;
    for (const std::string& hex : SpellingsOf(id)) {
      const auto add = [&](const fs::path& root, std::string_view ending, bool is_usual) {
        fs::path path = root / ".build-id" / hex.substr(0, 2) / hex.substr(2) += ending;
        if ((is_usual && hex == id.Hex()) || IsFile(path)) paths.push_back(std::move(path));
      };
      for (const fs::path& directory : places_.debug_dirs) {
        add(directory, ".debug", true);
        add(directory, "", false);
      }
      if (places_.perf_cache.empty()) continue;
      add(places_.perf_cache, "/elf", true);
      for (const char* ending : {"/debug", "/vdso", ""}) add(places_.perf_cache, ending, false);
    }
    return paths;
  }

  // Any copy of the code may be the one with the link.
  std::vector<fs::path> LinkedDebugPaths() const {
    std::vector<fs::path> paths;
    for (size_t i = 0; places_.follow_links && i < paths_.size(); ++i) {
      const fs::path name = fs::path(identities_[i].debug_link).filename();
      if (name.empty() || !identities_[i].has_code) continue;
      const fs::path home = RealPath(paths_[i]).parent_path();
      paths.insert(paths.end(), {home / name, home / ".debug" / name});
      for (const fs::path& directory : places_.debug_dirs) {
        paths.push_back(directory / home.relative_path() / name);
        if (IsFile(directory / name)) paths.push_back(directory / name);
      }
      std::erase(paths, RealPath(paths_[i]));
    }
    return paths;
  }

  std::vector<fs::path> AltPaths() const {
    std::vector<fs::path> paths = KnownFiles(debug_.alt_id);
    const fs::path link = fs::path(debug_.alt_link).lexically_normal();
    // Distributions link into /usr/lib/debug/.dwz, wherever that tree was unpacked.
    if (const size_t at = link.native().find("/.dwz/"); at != std::string::npos) {
      for (const fs::path& directory : places_.debug_dirs) {
        paths.push_back(directory / link.native().substr(at + 1));
      }
    }
    std::ranges::copy(PathsById(debug_.alt_id), std::back_inserter(paths));
    if (places_.follow_links) {
      const fs::path linked = RealPath(found_.files.debug).parent_path() / link;
      if (std::ranges::count(paths, linked) == 0) paths.push_back(linked);
    }
    return paths;
  }

  void FindAlt() {
    if (debug_.alt_id.empty()) return;
    const size_t looked_before = found_.looked_in.size();
    for (const fs::path& path : AltPaths()) {
      if (!Check(path, debug_.alt_id)) continue;
      found_.files.alt = path;
      found_.looked_in.resize(looked_before);
      return;
    }
    found_.missing_alt = debug_.alt_id;
  }

  // A package has no build-id. Its units are matched with the debug file's as they are read.
  void FindDwp(std::vector<fs::path> paths) {
    for (fs::path beside : paths_) {
      paths.emplace_back(beside.native() + ".dwp");
      if (beside.extension() == ".debug") paths.push_back(beside.replace_extension(".dwp"));
    }
    for (const fs::path& path : paths) {
      if (path == found_.files.executable || path == found_.files.debug) continue;
      if (const auto identity = places_.identify(path); identity.ok() && identity->is_dwp) {
        Adopt(path, *identity);
      }
    }
  }

  const SearchPlaces& places_;
  FoundFiles found_;
  // All the files of the build so far.
  std::vector<fs::path> paths_;
  std::vector<FileIdentity> identities_;
  std::vector<FileTraits> traits_;
  // Of those that are chosen.
  FileIdentity executable_;
  FileIdentity debug_;
};

}  // namespace

SearchPlaces SearchPlaces::OnThisMachine(std::vector<fs::path> debug_dirs) {
  SearchPlaces places = {.debug_dirs = std::move(debug_dirs)};
  const fs::path system = "/usr/lib/debug";
  if (std::ranges::count(places.debug_dirs, system) == 0) places.debug_dirs.push_back(system);
  if (const char* home = std::getenv("HOME")) places.perf_cache = fs::path(home) / ".debug";
  return places;
}

std::string FoundFiles::DescribeSearch() const {
  std::string text;
  if (!looked_in.empty()) text = fmt::format("\n  looked in: {}", fmt::join(looked_in, ", "));
  for (const std::string& cause : refused) text += "\n  refused: " + cause;
  return text;
}

absl::StatusOr<FoundFiles> FindFiles(const fs::path& file, const SearchPlaces& places) {
  ASSIGN_OR_RETURN(const FileIdentity identity, places.identify(file));
  if (!identity.has_code && !identity.has_dwarf && !identity.has_symbols) {
    return absl::InvalidArgumentError(
        fmt::format("{} {}", file.native(),
                    identity.is_alt || identity.is_dwp
                        ? "only supplements a debug file: name the program instead"
                        : "has no section with code, symbols or debug information"));
  }
  Search search(identity.id, places);
  search.Adopt(file, identity);
  return std::move(search).Run();
}

BuildId CompleteId(const BuildId& id, const SearchPlaces& places) {
  if (id.bytes().size() != BuildId::kPerfBytes) return id;
  const std::string hex = id.Hex();
  const fs::path folder = fs::path(".build-id") / hex.substr(0, 2);
  // perf's cache has the file under the cut id, and debug folders have it under the whole one.
  std::vector<fs::path> paths;
  if (!places.perf_cache.empty()) paths = {places.perf_cache / folder / hex.substr(2) / "elf"};
  for (const fs::path& directory : places.debug_dirs) {
    const auto entries = ListFolder(directory / folder);
    if (!entries.ok()) continue;
    std::ranges::copy_if(*entries, std::back_inserter(paths), [&](const fs::path& path) {
      return path.filename().native().starts_with(hex.substr(2));
    });
  }
  for (const fs::path& path : paths) {
    const absl::StatusOr<FileIdentity> file = Identify(path);
    if (file.ok() && id.StandsFor(file->id)) return file->id;
  }
  return id;
}

FoundFiles FindFiles(const BuildId& id, const SearchPlaces& places) {
  return Search(id, places).Run();
}

}  // namespace typesight
