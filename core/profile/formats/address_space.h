#pragma once

#include <cstdint>
#include <memory>

#include "core/base/address.h"
#include "core/profile/profile.h"

namespace typesight {

// A stretch of an address space.
struct Region {
  AddressRange range;
  uint64_t bias = 0;  // A run-time address less this is the module's own.
  uint32_t module = Profile::kNoModule;
  StringId function = StringId::kEmpty;  // If it is all one function, and that has a name.
};

// Return addresses as they were at run time, the innermost first.
using RawCallers = absl::InlinedVector<uint64_t, kCallersKept>;

// What is mapped where in one process, or in the kernel. It is a persistent treap: a copy takes
// constant time and shares every node, and a change copies only the nodes on its path. So a fork
// costs memory for what it maps itself, and not for what it inherits.
class AddressSpace {
 public:
  // Replaces whatever the region overlaps.
  void Map(const Region& region);

  // Null if nothing is mapped there. Valid until the next Map.
  const Region* Find(uint64_t address) const {
    for (const Node* node = root_.get(); node != nullptr;) {
      if (node->region.range.Contains(address)) return &node->region;
      node = node->children[address >= node->region.range.begin ? 1 : 0].get();
    }
    return nullptr;
  }

  // As far as they are in files.
  CallerList Place(const RawCallers& callers, const Profile& profile) const;

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;
  struct Node {
    Region region;
    Tree children[2];  // The regions below it, and those above.
  };

  static Tree NewTree(const Region& region, Tree lower, Tree upper);

  // What lies below the address, and what lies at or above it. A region across it is cut.
  static Tree Below(const Tree& tree, uint64_t address);
  static Tree From(const Tree& tree, uint64_t address);

  // All of `lower` lies below all of `upper`.
  static Tree Concatenate(const Tree& lower, const Tree& upper);

  Tree root_;
};

}  // namespace typesight
