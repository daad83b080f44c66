// Compressed sections. What would grow beyond all reason is refused before it is inflated.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "core/elf/elf_file.h"

namespace typesight {

// Replaces those of `sections` that are compressed, with zlib or zstd or as .zdebug.
absl::Status InflateSections(ElfFile& file, std::span<ElfSection* const> sections, int threads);

// The symbols that some distributions leave in .gnu_debugdata when they strip a file.
absl::StatusOr<ElfFile> OpenMiniDebugInfo(const ElfFile& file);

}  // namespace typesight
