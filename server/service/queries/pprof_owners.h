#pragma once

#include <array>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/profile/formats/pprof_file.h"
#include "server/service/queries/locator.h"
#include "server/service/queries/owner_names.h"

namespace typesight {

// Finds the owner of each sample of a profile as it passes, so that stacks need not be kept.
class PprofOwners {
 public:
  explicit PprofOwners(const PprofFile& file) : file_(file), locations_(file.places().size()) {}

  // Of the locator's binary, which must outlive this.
  void AddLocations(const Locator& locator, std::span<const int> locations);

  OwnerNames::Id Find(const pprof::Sample& sample);
  const OwnerNames& names() const { return names_; }

 private:
  struct Location {
    StackFrame as_leaf;
    StackFrame as_caller;
    OriginsId origins = OriginsId::kUnknown;
  };

  const PprofFile& file_;
  std::vector<Location> locations_;
  OwnerNames names_;
  absl::flat_hash_map<std::array<uint64_t, kCallersKept + 1>, OwnerNames::Id> recent_;
};

}  // namespace typesight
