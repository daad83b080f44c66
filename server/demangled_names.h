#pragma once

#include <shared_mutex>
#include <string>

#include "absl/container/flat_hash_map.h"

namespace typesight {

// Remembers the readable names of one binary's symbols, since demangling a name takes as long as
// finding the frames of fifty addresses. Thread-safe.
class DemangledNames {
 public:
  // Names that would exceed `budget` bytes are worked out each time.
  explicit DemangledNames(size_t budget) : room_(budget) {}

  // In UTF-8, or empty if it is not mangled. A symbol is known by where it is, so it must stay.
  std::string Of(const char* symbol) const;

 private:
  mutable std::shared_mutex mutex_;
  mutable absl::flat_hash_map<const void*, std::string> names_;
  mutable size_t room_;
};

}  // namespace typesight
