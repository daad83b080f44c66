#pragma once

#include "core/program/debug_info.h"
#include "core/program/image.h"
#include "core/types/type_graph.h"

namespace typesight {

// All that was read from one binary's files. Nothing after the readers needs those files.
struct Program {
  Image image;
  TypeGraph types;
  DebugInfo debug;

  // Calls `visit` with groups of tables, always in the same order.
  static void VisitTables(auto& self, auto visit) {
    Image::VisitTables(self.image, visit);
    TypeGraph::VisitTables(self.types, visit);
    DebugInfo::VisitTables(self.debug, visit);
  }
};

}  // namespace typesight
