#include "core/flow/choice/fit.h"

#include <algorithm>

namespace typesight {

Fit FitOf(const TypeGraph& types, const MemberPath& path, const Operation& access) {
  const PathStep& leaf = path.leaf();
  const Type& type = types[leaf.type];
  const bool is_float = type.kind == TypeKind::kFloat;
  if (type.kind == TypeKind::kDeclaration) return path.ends_in_vptr ? Fit::kExact : Fit::kRaw;
  if (path.BitMask() != 0) {
    return access.width <= 8 && access.data <= DataClass::kSigned ? Fit::kExact : Fit::kInexact;
  }
  if (access.width == 0 || access.data == DataClass::kRepeated) {
    return leaf.offset == 0 ? Fit::kInexact : Fit::kMisfit;
  }
  if (leaf.offset == 0 && access.width == type.size) {
    return is_float == (access.data == DataClass::kFloat) ? Fit::kExact : Fit::kInexact;
  }
  if (access.width + leaf.offset <= static_cast<int64_t>(type.size)) {
    return type.is_pointer() && (leaf.offset != 0 || access.width > 1) ? Fit::kMisfit
                                                                       : Fit::kInexact;
  }
  if (leaf.offset != 0) return Fit::kMisfit;
  if (leaf.member == nullptr) return type.size == 1 ? Fit::kRaw : Fit::kInexact;
  return path.offset + access.width <= types[path.steps.front().type].size ? Fit::kInexact
                                                                           : Fit::kMisfit;
}

bool Contains(const MemberPath& outer, const MemberPath& inner) {
  const PathStep& root = inner.steps.front();
  return std::any_of(outer.steps.begin() + 1, outer.steps.end(), [&](const PathStep& step) {
    return step.type == root.type && step.offset == root.offset;
  });
}

bool EndsInRawStorage(const TypeGraph& types, const MemberPath& path) {
  if (path.steps.size() < 3 || path.leaf().member != nullptr) return false;
  const Type& element = types[path.leaf().type];
  const Type& array = types[path.steps[path.steps.size() - 2].type];
  return array.kind == TypeKind::kArray && element.kind == TypeKind::kInteger &&
         path.leaf().index != PathStep::kAnyIndex && (element.size == 1 || array.size == 0);
}

bool EndsInWord(const TypeGraph& types, const MemberPath& path) {
  const Type& leaf = types[path.leaf().type];
  return path.leaf().member != nullptr && path.BitMask() == 0 && leaf.kind == TypeKind::kInteger &&
         leaf.size == sizeof(uint64_t);
}

bool IsPayloadOf(const TypeGraph& types, const MemberPath& inner, const MemberPath& outer) {
  const PathStep& root = inner.steps.front();
  if (!types[root.type].is_record()) return false;
  if (EndsInWord(types, outer)) {
    return root.offset == outer.leaf().offset && types[root.type].size == sizeof(uint64_t) &&
           types[inner.leaf().type].size < sizeof(uint64_t);
  }
  if (!EndsInRawStorage(types, outer)) return false;
  const PathStep& storage = outer.steps[outer.steps.size() - 2];
  const int64_t start = storage.offset - root.offset;
  const uint64_t room = types[storage.type].size;
  return start >= 0 && (room <= 1 || start + types[root.type].size <= room);
}

}  // namespace typesight
