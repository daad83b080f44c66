#pragma once

#include <shared_mutex>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace typesight {

// Remembers the readable names of one binary's symbols, since demangling a name takes as long as
// finding the frames of fifty addresses. Thread-safe.
class DemangledNames {
 public:
  // Names that would exceed `budget` bytes are worked out each time.
  explicit DemangledNames(size_t budget) : room_(budget) {}

  // The name of each symbol in UTF-8, or empty if it is not mangled. A symbol is known by where it
  // is, so it must stay.
  std::vector<std::string> Of(std::span<const char* const> symbols) const;

 private:
  // Fills in the names that are remembered, and returns the positions of the others.
  std::vector<size_t> Recall(std::span<const char* const> symbols,
                             std::span<std::string> names) const;

  mutable std::shared_mutex mutex_;
  mutable absl::flat_hash_map<const void*, std::string> names_;
  mutable size_t room_;
};

}  // namespace typesight
