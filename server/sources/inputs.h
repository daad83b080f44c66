// Choosing a binary's files among those that the sources offer.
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

// What a file is, told from its content.
struct FileTraits {
  Contents contents = 0;
  int dwarf_sections = 0;  // As in FileIdentity, or 0 if an upload's name does not say.
  bool is_split = false;   // Its DWARF needs a dwp.
  BuildId alt_id;          // Of the alt file that its DWARF needs, if any.
};

struct SourceFile {
  FileSource source = FileSource::kFolder;
  FileTraits traits;
  uint64_t size = 0;
  std::string key;             // Of an upload, in the store.
  std::filesystem::path path;  // Empty for an upload until it has been fetched.
};

// The best files of one binary. Among equals, the first that was offered stays. Uploads are offered
// first, from the latest back.
struct Inputs {
  std::optional<SourceFile> executable;
  std::optional<SourceFile> debug;  // May be the executable.
  std::optional<SourceFile> alt;
  std::optional<SourceFile> dwp;
  uint64_t uploads = 0;  // As in IndexName.

  // Takes a file of this binary, though not its alt file, if it is better than what there is.
  // Returns whether that adds to the contents.
  bool Offer(const SourceFile& file);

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
