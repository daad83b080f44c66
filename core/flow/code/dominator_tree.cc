#include "core/flow/code/dominator_tree.h"

#include <ranges>
#include <utility>

namespace typesight {

void DominatorTree::Reset(size_t node_count) { nodes_.assign(node_count, {}); }

// After Cooper, Harvey and Kennedy.
void DominatorTree::AddEdge(uint32_t from, uint32_t to) {
  uint32_t common = std::exchange(nodes_[to].is_reached, true) ? nodes_[to].parent : from;
  while (common != from && common != kRoot && from != kRoot) {
    uint32_t& later = common > from ? common : from;
    later = nodes_[later].parent;
  }
  nodes_[to].parent = common == from ? common : kRoot;
}

void DominatorTree::Finish() {
  for (const TreeNode& node : nodes_ | std::views::reverse) {
    if (node.parent != kRoot) nodes_[node.parent].size += node.size;
  }
  uint32_t next_tree = 0;
  for (TreeNode& node : nodes_) {
    uint32_t& next = node.parent == kRoot ? next_tree : nodes_[node.parent].next_child;
    node.begin = std::exchange(next, next + node.size);
    node.next_child = node.begin + 1;
  }
}

}  // namespace typesight
