#pragma once

#include <string>

#include "core/types/type_graph.h"

namespace typesight {

// The type as source code spells it: "const struct node *", "u32[4]", "int (*)(void *)".
std::string TypeName(const TypeGraph& types, TypeId id);
class TypeCollector;
// The same while types are being collected, around a `declarator` such as "Shape::*".
std::string TypeName(const TypeCollector& types, TypeId id, const std::string& declarator = "");

}  // namespace typesight
