// From a view to the objects and members that it may mean. A view of the stack frame or of static
// memory has no type yet: the variable that lies at its offset is found here.
#pragma once

#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/flow/views/views.h"
#include "core/types/member_path.h"

namespace typesight {

// An object that an address lies in.
struct Object {
  View view;  // Its space is kObject, and its type is no array.
  Support support;
  const Global* global = nullptr;
  int64_t element = -1;  // Its index, if it is in an array that is known to be there.
  bool is_in_frame = false;

  bool is_element() const { return element >= 0; }
};

using ObjectList = absl::InlinedVector<Object, 4>;

class Objects {
 public:
  Objects(const FunctionContext& context, const Views& views) : context_(context), views_(views) {}

  // Invalidates the paths that were handed out.
  void Trim();

  // Appends the objects that `view` may point into when `instruction` runs.
  void Find(const View& view, InstructionIndex instruction, ObjectList& objects) const;

  // The objects that any view of `value` may point into.
  ObjectList At(Value value, InstructionIndex instruction) const;

  // The static address that a view of the image or of thread-local or per-CPU storage stands for.
  Address StaticAddressOf(const View& view) const;

  // Whether two views of one value are of the same object, or `inner` of one inside the other's.
  // With `may_be_element` false, an element of a real array does not count.
  bool IsPartOf(const View& inner, const View& outer, bool may_be_element = true);

  // Whether a view plainly points outside its object.
  bool IsOutside(const View& view) const;

  // MembersAt, remembered.
  std::span<const MemberPath> PathsAt(const Probe& probe);

  // WithPayload for each arm, kept as long as the other paths.
  std::span<const MemberPath> PathsInto(const MemberPath& storage,
                                        std::span<const MemberPath> payload);

 private:
  void FindAt(const View& view, int64_t bias, InstructionIndex instruction,
              ObjectList& objects) const;
  void Add(Object object, ObjectList& objects) const;

  const FunctionContext& context_;
  const Views& views_;
  absl::flat_hash_map<Probe, std::vector<MemberPath>> paths_;
  absl::flat_hash_map<std::pair<const MemberPath*, const MemberPath*>, std::vector<MemberPath>>
      payload_paths_;
};

}  // namespace typesight
