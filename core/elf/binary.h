#pragma once

#include <libelf.h>

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "core/elf/binary_files.h"
#include "core/elf/elf_file.h"
#include "core/elf/package_link.h"
#include "core/program/image.h"

namespace typesight {

// One build's files, opened for indexing.
class Binary {
 public:
  // Inflates compressed debug sections on up to `threads` threads.
  static absl::StatusOr<std::unique_ptr<Binary>> Open(const BinaryFiles& files, int threads);

  // All but what ReadFrames adds.
  Image ReadImage() const;

  // Files whose debug sections are inflated and relocated. Each thread may open its own Dwarf on
  // them, all at once. Null where there is no such file, or it has no DWARF.
  //
  // libdw is kept from looking for the alt file by itself, because it would take any build's.
  Elf* debug_elf() const;
  Elf* alt_elf() const { return alt_ ? alt_->elf() : nullptr; }

  const BinaryFiles& files() const { return files_; }

  // The offsets in .debug_info of the units whose headers are damaged, in order.
  std::span<const uint64_t> damaged_units() const { return damaged_units_; }

  // The id of the alt file, if the DWARF needs one and it was not given.
  const BuildId& missing_alt() const { return missing_alt_; }

  // The executable, or without one the debug file.
  const ElfFile& main_file() const { return executable_ ? *executable_ : debug_; }

  // The debug file, or without one the executable.
  const ElfFile& debug_file() const { return debug_; }

 private:
  BinaryFiles files_;
  BuildId missing_alt_;
  std::vector<uint64_t> damaged_units_;
  std::unique_ptr<PackageLink> package_link_;
  std::optional<ElfFile> executable_;  // Empty also where the debug file has the code.
  ElfFile debug_;
  std::optional<ElfFile> symbols_;
  std::optional<ElfFile> alt_;
};

// "info" for .debug_info and .zdebug_info. Empty for the names of other sections.
std::string_view DebugKindOf(std::string_view name);

// The contents of a section such as "info" or "line", under either of its names.
Bytes DebugSection(const ElfFile& file, std::string_view kind);

}  // namespace typesight
