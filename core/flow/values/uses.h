// Def-use information: the accesses that go through each value, and whether it is dereferenced,
// called or masked. What is done with a value tells between types that its definition leaves open.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/flow/values/values.h"

namespace typesight {

class Uses {
 public:
  Uses(const FunctionContext& context, const Values& values) : context_(context), values_(values) {}

  void Find();

  // All operations that access memory.
  std::span<const OperationIndex> accesses() const { return accesses_; }

  // Calls `visit(operation)` for each access at a constant offset from a node.
  void ForEachAccessThrough(NodeId id, auto visit) const {
    for (OperationIndex index = nodes_[Raw(id)].last_access; index != kNowhere;
         index = previous_access_[index]) {
      visit(index);
    }
  }

  // Whether it is used as an address, also through merges and indexing.
  bool IsDereferenced(NodeId id) const { return nodes_[Raw(id)].is_dereferenced; }

  bool IsCalled(NodeId id) const { return nodes_[Raw(id)].is_called; }
  // Whether it is the link in `head = *(void **)head`, which takes the first block off a list.
  bool IsNewHead(NodeId id) const { return nodes_[Raw(id)].is_new_head; }

  // The first store outside the frame of the node, or of a merge that it enters; or kNowhere.
  OperationIndex StoreOf(NodeId id) const { return nodes_[Raw(id)].store; }

  // The bits in memory that an access is about, or 0 if it is not about certain bits.
  uint64_t BitsOf(OperationIndex access) const;
  // The bits that change, if it is the load or the store of a word of which the rest is kept.
  uint64_t BitsChangedBy(OperationIndex access) const { return changed_bits_[access]; }

  // Whether a frame slot is both written and read here, and no pointer reaches it.
  bool IsSpillSlot(FrameRange slot) const;

  bool IsCanary(Value address) const;

  // Whether an access stores the address of a vtable.
  bool StoresVtable(OperationIndex access) const;

  // Whether what an access loads is used as only a vtable is: for a call, or at a negative offset.
  bool LoadsVtable(OperationIndex access) const;

 private:
  struct NodeUses {
    uint64_t bits = 0;  // Those that its first mask picks out.
    OperationIndex last_access = kNowhere;
    OperationIndex store = kNowhere;
    bool is_dereferenced = false;
    bool is_called = false;
    bool is_new_head = false;
  };

  void NoteMask(const Node& masked);
  void NoteStore(OperationIndex store);
  void NoteWriteBack(OperationIndex store);
  uint64_t BitsKept(Value value, NodeId loaded, int64_t bytes, int depth) const;
  SymbolRole RoleAt(Value address) const;  // Of the symbol around it.
  void MarkDereferenced(NodeId id, int depth);

  const FunctionContext& context_;
  const Values& values_;
  std::vector<NodeUses> nodes_;
  std::vector<OperationIndex> accesses_;
  std::vector<OperationIndex> previous_access_;
  std::vector<uint64_t> changed_bits_;
  absl::flat_hash_set<int64_t> read_slots_;
  absl::flat_hash_set<int64_t> written_slots_;
  std::optional<int64_t> canary_slot_;
};

}  // namespace typesight
