#pragma once

#include <string>

#include "core/types/type_graph.h"

namespace typesight {

// The type as source code spells it: "const struct node *", "u32[4]", "int (*)(void *)".
std::string TypeName(const TypeGraph& types, TypeId id);
class TypeCollector;
std::string TypeName(const TypeCollector& types, TypeId id);

}  // namespace typesight
