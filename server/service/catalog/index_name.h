#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/elf/file_identity.h"

namespace typesight {

// What a file, or a set of files, offers. A higher bit is worth more than all those below it.
using Contents = uint32_t;
inline constexpr Contents kHasSymbols = 1;
inline constexpr Contents kHasDwp = 2;
inline constexpr Contents kHasAlt = 4;  // In a set: also if its DWARF needs no alt file.
inline constexpr Contents kHasCode = 8;
inline constexpr Contents kHasDwarf = 16;

constexpr bool Includes(Contents whole, Contents part) { return (whole & part) == part; }

Contents ContentsOf(const FileIdentity& file);

// Says what an index was made from. It is the name of the index's file.
struct IndexName {
  Contents contents = 0;
  uint64_t inputs = 0;   // A hash of the files and of the indexer's version.
  uint64_t uploads = 0;  // A hash of all that had been uploaded for the binary, or 0 for nothing.

  static std::optional<IndexName> Parse(std::string_view text);
  std::string ToString() const;

  // False once the uploads that went into it are no longer those of its binary.
  bool HasOnlyUploads(uint64_t present) const { return uploads == 0 || uploads == present; }

  auto operator<=>(const IndexName&) const = default;
};

// For where indexes are chosen by their names.
inline bool IsAnyIndex(const IndexName& /*name*/) { return true; }

}  // namespace typesight
