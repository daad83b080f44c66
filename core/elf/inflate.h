// Compressed sections. What would grow beyond all reason is refused before it is inflated.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "core/elf/elf_file.h"

namespace typesight {

// Replaces those of `sections` that are compressed, with zlib or zstd or as .zdebug.
absl::Status InflateSections(ElfFile& file, std::span<ElfSection* const> sections, int threads);

// Refuses, as InflateSections would, a file that libdw is to inflate by itself.
absl::Status CheckInflatedSize(ElfFile file);

}  // namespace typesight
