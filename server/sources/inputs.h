// The files that the daemon has for one binary, from all of its sources.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/build_id.h"
#include "core/elf/binary_files.h"
#include "server/service/catalog/index_name.h"

namespace typesight {

enum class FileSource { kUpload, kFolder, kDebuginfod };

struct SourceFile {
  FileSource source = FileSource::kFolder;
  FileTraits traits;
  uint64_t size = 0;
  std::string key;             // Of an upload, in the store.
  std::filesystem::path path;  // Empty for an upload until it has been fetched.
};

// The files of one binary that ChooseFiles picks. Uploads are offered first, from the latest back.
struct Inputs {
  std::optional<SourceFile> executable;
  std::optional<SourceFile> debug;  // May be the executable.
  std::optional<SourceFile> symbols;
  std::optional<SourceFile> alt;
  std::optional<SourceFile> dwp;
  std::vector<SourceFile> offered;
  uint64_t uploads = 0;  // As in IndexName.

  // Takes a file of this binary, though not its alt file, and chooses again. Returns whether that
  // adds to the contents.
  bool Offer(const SourceFile& file);
  std::vector<FileTraits> TraitsOffered() const;

  // Whether there is nothing to index.
  bool empty() const { return !executable && !debug; }

  Contents contents() const;

  // The pieces that are needed and absent.
  Contents missing() const;

  // Each file once.
  std::vector<const SourceFile*> files() const;

  BinaryFiles paths() const;

  absl::StatusOr<IndexName> Name() const;
};

// What a binary has when no source could improve it, short of a dwp.
inline constexpr Contents kComplete = kHasCode | kHasDwarf | kHasAlt;

}  // namespace typesight
