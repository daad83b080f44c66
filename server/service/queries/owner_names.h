#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/index/call_stack.h"

namespace typesight {

// Finds and names the owners of one call's samples. Equal names share an id.
class OwnerNames {
 public:
  enum class Id : uint32_t { kNone = 0 };

  // In UTF-8.
  struct Names {
    std::vector<std::string> owners;  // Sorted.
    std::string type;                 // Of the first.
  };

  // `stack` starts with the sample, whose `origins` those are.
  Id Find(OriginsId origins, std::span<const StackFrame> stack);

  const Names& operator[](Id id) const { return names_[Raw(id)]; }

 private:
  Id Name(const Owners& owners);

  std::deque<Names> names_ = {{}};
  absl::flat_hash_map<std::pair<const Index*, OriginsId>, Id> without_callers_;
  absl::flat_hash_map<Owners, Id> by_owners_;
  absl::flat_hash_map<std::pair<std::vector<std::string>, std::string>, Id> by_names_;
};

}  // namespace typesight
