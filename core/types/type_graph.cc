#include "core/types/type_graph.h"

#include <algorithm>

namespace typesight {

std::span<const TypeId> TypeGraph::Named(std::string_view name) const {
  return std::ranges::equal_range(by_name, name, {},
                                  [&](TypeId id) { return names[(*this)[id].name]; });
}

}  // namespace typesight
