// Finds the files that make up one build.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/build_id.h"
#include "core/elf/file_identity.h"

namespace typesight {

// The files of one build. A path is empty where that file is missing or not needed.
struct BinaryFiles {
  std::filesystem::path executable;  // Has the code.
  std::filesystem::path debug;       // Has the DWARF, or else symbols. May be the executable.
  std::filesystem::path symbols;     // Has the symbols, if neither of those does.
  std::filesystem::path alt;         // Has what dwz moved out of the debug file.
  std::filesystem::path dwp;         // Has the split units.

  // Whether split units may be read from the .dwo paths that the debug file names.
  bool may_read_dwo = false;

  std::array<std::filesystem::path, 5> all() const {
    return {executable, debug, symbols, alt, dwp};
  }
  bool operator==(const BinaryFiles&) const = default;
};

struct SearchPlaces {
  // The files that the caller knows under an id, which may be an alt file's. Tried first.
  std::function<std::vector<std::filesystem::path>(const BuildId&)> known_files;

  std::vector<std::filesystem::path> debug_dirs;  // Laid out like /usr/lib/debug.
  std::filesystem::path perf_cache;               // Laid out like ~/.debug.

  // Whether to try the paths that a file names for its debug, alt and .dwo files, wherever they
  // lead. Turn it off for files that others sent.
  bool follow_links = true;

  // How each file that may be one of the build's is read.
  std::function<absl::StatusOr<FileIdentity>(const std::filesystem::path&)> identify = Identify;

  // `debug_dirs`, then /usr/lib/debug and this user's perf cache.
  static SearchPlaces OnThisMachine(std::vector<std::filesystem::path> debug_dirs);
};

struct FoundFiles {
  BuildId id;
  BinaryFiles files;
  bool has_dwarf = false;
  BuildId missing_alt;  // The id of the alt file, if one is needed and was not found.

  std::vector<std::string> looked_in;  // For what is missing.
  std::string failure;  // Why a source that may have what is missing could not be read.
  std::vector<std::string> refused;  // "PATH belongs to another build (build-id …)".

  // One line each for `looked_in` and `refused`, indented and starting with a newline: what follows
  // "… has no debug information." in a message.
  std::string DescribeSearch() const;
};

// Completes the set that `file`, an executable or a debug file, belongs to. Fails as Identify does,
// but not because something is missing.
absl::StatusOr<FoundFiles> FindFiles(const std::filesystem::path& file, const SearchPlaces& places);

// The whole id of a file in `places`, if `id` is what perf kept of a longer one. Otherwise `id`.
BuildId CompleteId(const BuildId& id, const SearchPlaces& places);

// If no file has this id, both `files.executable` and `files.debug` are empty.
FoundFiles FindFiles(const BuildId& id, const SearchPlaces& places);

}  // namespace typesight
