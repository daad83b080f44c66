#include "core/types/type_graph.h"

#include <algorithm>
#include <utility>

namespace typesight {

std::span<const TypeId> TypeGraph::Named(std::string_view name) const {
  return std::ranges::equal_range(by_name, name, {},
                                  [&](TypeId id) { return names[(*this)[id].name]; });
}

TypeGraph::Element TypeGraph::ElementAt(TypeId type, int64_t offset, bool is_unbounded) const {
  Element found = {Canonical(type), offset};
  for (int depth = 0; (*this)[found.type].kind == TypeKind::kArray; ++depth) {
    CheckSound(depth <= kMaxTypeHeight);
    const Type& array = (*this)[found.type];
    const auto size = static_cast<int64_t>(SizeOf(array.target));
    const bool is_inside = found.offset >= 0 && (is_unbounded || array.size == 0 ||
                                                 std::cmp_less(found.offset, array.size));
    const int64_t index = size != 0 && is_inside ? found.offset / size : 0;
    found = {Canonical(array.target), found.offset - index * size,
             !is_inside        ? -1
             : found.index > 0 ? found.index
                               : index};
  }
  return found;
}

}  // namespace typesight
