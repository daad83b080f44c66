#pragma once

#include <libelf.h>

#include <memory>

#include "absl/status/statusor.h"
#include "core/elf/binary_files.h"
#include "core/program/image.h"

namespace typesight {

// One build's files, opened for indexing.
class Binary {
 public:
  // Inflates compressed debug sections on up to `threads` threads.
  static absl::StatusOr<std::unique_ptr<Binary>> Open(const BinaryFiles& files, int threads);

  absl::StatusOr<Image> ReadImage() const;

  // Files whose debug sections are inflated and relocated. Each thread may open its own Dwarf on
  // them, all at once. Null where there is no such file.
  Elf* debug_elf() const;
  Elf* alt_elf() const;
};

}  // namespace typesight
