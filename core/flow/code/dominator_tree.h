// Dominators by the intersection method of Cooper, Harvey and Kennedy, in one sweep. The tree is
// then numbered in preorder, so that a query takes constant time. Post-dominators are the same tree
// over the reversed graph.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace typesight {

// The dominators of a graph without cycles whose nodes are numbered along its edges. Leaving out a
// loop's closing edge changes no dominator, unless the loop has several entries.
class DominatorTree {
 public:
  static constexpr uint32_t kRoot = UINT32_MAX;  // Above all nodes.

  void Reset(size_t node_count);

  // Edges are added in the order of `from`, or of `to`. `from` may be kRoot.
  void AddEdge(uint32_t from, uint32_t to);
  bool IsReached(uint32_t node) const { return nodes_[node].is_reached; }
  void Finish();

  uint32_t ParentOf(uint32_t node) const { return nodes_[node].parent; }

  bool Dominates(uint32_t above, uint32_t below) const {
    return nodes_[below].begin - nodes_[above].begin < nodes_[above].size;
  }

 private:
  struct TreeNode {
    uint32_t parent = kRoot;
    uint32_t begin = 0;  // In preorder.
    uint32_t size = 1;
    uint32_t next_child = 0;
    bool is_reached = false;
  };

  std::vector<TreeNode> nodes_;
};

}  // namespace typesight
