// What an ELF file is and what it holds, told from its headers.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/build_id.h"

namespace typesight {

struct FileIdentity {
  BuildId id;  // Never empty: a file without a build-id has the hash of its content.
  bool has_build_id = false;

  bool has_code = false;     // False for a debug-only file.
  bool has_dwarf = false;    // Units of its own.
  bool has_symbols = false;  // A full symbol table.
  bool is_alt = false;       // What dwz moved out of other debug files.
  bool is_dwp = false;       // A package of split units.

  // Copies of one build's DWARF differ by the kinds of section that were stripped from them. Sizes
  // would not tell, because compression and dwz shrink a file and lose nothing.
  int dwarf_sections = 0;

  std::string debug_link;  // The name of its debug file, if it gives one.
  uint32_t debug_link_crc = 0;
  std::string alt_link;  // The path of the alt file that its DWARF needs, if any.
  BuildId alt_id;
};

// Reads only headers, unless the file has no build-id. Errors name the file: NOT_FOUND or
// PERMISSION_DENIED if it cannot be opened, INVALID_ARGUMENT if it is not ELF or is cut short.
absl::StatusOr<FileIdentity> Identify(const std::filesystem::path& path);

// Whether two files that claim one build-id conflict: both have code, and it differs. Stripped,
// debug-only and full copies of one build do not.
absl::StatusOr<bool> CodeDiffers(const std::filesystem::path& a, const std::filesystem::path& b);

// Fails, naming two of them, if any of these files of one build-id conflict.
absl::Status CheckSameCode(std::vector<std::filesystem::path> files);

}  // namespace typesight
