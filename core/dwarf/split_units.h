#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/elf/binary_files.h"

namespace typesight {

// A split unit that could not be read.
struct MissingUnit {
  std::filesystem::path dwo;
  const char* problem = nullptr;  // Null if the file is not there.
};

// Leads from skeleton units to their halves in a dwp or in .dwo files. Thread-safe.
class SplitUnits {
 public:
  explicit SplitUnits(const BinaryFiles& files);

  static bool IsSkeleton(Dwarf_Die& unit);

  // Where there is none, says so in `missing`.
  std::optional<Dwarf_Die> Find(Dwarf_Die& skeleton, std::vector<MissingUnit>& missing) const;

  // "lacks 2 of its split units, such as a.dwo", given some that are missing and the number found.
  std::string DescribeLack(const std::vector<MissingUnit>& missing, size_t found) const;

 private:
  const BinaryFiles& files_;
  std::vector<uint64_t> packaged_;  // Sorted.
};

}  // namespace typesight
