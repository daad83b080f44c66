// Which of a build's files is used for what. A build may come as a full file, as stripped and
// debug-only copies, or as copies that have lost some of their DWARF, and from several sources at
// once. The command line, the daemon and its uploads all decide between them here.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/base/build_id.h"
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

// What a file is, told from its content.
struct FileTraits {
  Contents contents = 0;
  int dwarf_sections = 0;       // As in FileIdentity.
  uint64_t packaged_units = 0;  // Of a dwp: how many of the build's units it has, if that is known.
  bool is_split = false;        // Its DWARF needs a dwp, if that is known.
  BuildId alt_id;               // Of the alt file that its DWARF needs, if any.
};

FileTraits TraitsOf(const FileIdentity& file);

// Positions among the files that were offered.
struct FileChoice {
  std::optional<size_t> executable;  // The first that has code.
  // The one whose DWARF has the most kinds of section, and of those one with symbols. Without any
  // DWARF, one with symbols.
  std::optional<size_t> debug;
  std::optional<size_t> symbols;  // One that has them, if neither of those two does.
  std::optional<size_t> dwp;      // The one with the most units.

  bool Uses(size_t position) const {
    return executable == position || debug == position || symbols == position || dwp == position;
  }
  bool operator==(const FileChoice&) const = default;
};

// Among equals the first wins, so the order is the caller's preference.
FileChoice ChooseFiles(std::span<const FileTraits> files);

}  // namespace typesight
