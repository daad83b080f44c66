#include "core/profile/formats/address_space.h"

#include <utility>

#include "absl/hash/hash.h"

namespace typesight {
namespace {

// A node's priority is above its children's. The hash is salted, so no input can make a tree deep.
size_t PriorityOf(const Region& region) { return absl::Hash<uint64_t>()(region.range.begin); }

}  // namespace

void AddressSpace::Map(const Region& region) {
  const auto [begin, end] = region.range;
  if (begin >= end) return;
  root_ = Concatenate(Concatenate(Below(root_, begin), NewTree(region, {}, {})), From(root_, end));
}

AddressSpace::Tree AddressSpace::NewTree(const Region& region, Tree lower, Tree upper) {
  return std::make_shared<const Node>(Node{region, {std::move(lower), std::move(upper)}});
}

AddressSpace::Tree AddressSpace::Below(const Tree& tree, uint64_t address) {
  if (!tree) return {};
  const auto& [lower, upper] = tree->children;
  Region region = tree->region;
  if (region.range.begin >= address) return Below(lower, address);
  region.range.end = std::min(region.range.end, address);
  return NewTree(region, lower, Below(upper, address));
}

AddressSpace::Tree AddressSpace::From(const Tree& tree, uint64_t address) {
  if (!tree) return {};
  const auto& [lower, upper] = tree->children;
  Region region = tree->region;
  if (region.range.end <= address) return From(upper, address);
  if (region.range.begin >= address) return NewTree(region, From(lower, address), upper);
  region.range.begin = address;  // That changes its priority, so it is inserted anew.
  return Concatenate(NewTree(region, {}, {}), upper);
}

AddressSpace::Tree AddressSpace::Concatenate(const Tree& lower, const Tree& upper) {
  if (!lower || !upper) return lower ? lower : upper;
  if (PriorityOf(lower->region) > PriorityOf(upper->region)) {
    return NewTree(lower->region, lower->children[0], Concatenate(lower->children[1], upper));
  }
  return NewTree(upper->region, Concatenate(lower, upper->children[0]), upper->children[1]);
}

CallerList AddressSpace::Place(const RawCallers& callers, const Profile& profile) const {
  CallerList placed;
  for (const uint64_t address : callers) {
    const Region* region = Find(address - 1);  // A call may be the last instruction of its mapping.
    if (region == nullptr || !profile.modules[region->module].is_file()) break;
    placed.push_back({region->module, address - region->bias});
  }
  return placed;
}

}  // namespace typesight
