#pragma once

#include "core/program/debug_info.h"
#include "core/program/image.h"
#include "core/program/source_table.h"
#include "core/types/type_graph.h"

namespace typesight {

// All that was read from one binary's files. Nothing after the readers needs those files.
struct Program {
  Image image;
  TypeGraph types;
  DebugInfo debug;
  SourceTable source;

  // Calls `visit` with groups of tables, always in the same order.
  static void VisitTables(auto& self, auto visit) {
    Image::VisitTables(self.image, visit);
    TypeGraph::VisitTables(self.types, visit);
    DebugInfo::VisitTables(self.debug, visit);
    SourceTable::VisitTables(self.source, visit);
  }
};

}  // namespace typesight
