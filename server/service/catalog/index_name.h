#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/elf/file_choice.h"

namespace typesight {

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
