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

  // What the debug information lacks, to follow the binary's name in a message; or nothing.
  Table<char> shortfall;
  Table<char> awaited_file;  // The path of a .dwo file that would add to it, if it appeared.

  // Calls `visit` with groups of tables, always in the same order.
  static void VisitTables(auto& self, auto visit) {
    Image::VisitTables(self.image, visit);
    TypeGraph::VisitTables(self.types, visit);
    DebugInfo::VisitTables(self.debug, visit);
    SourceTable::VisitTables(self.source, visit);
    visit(self.shortfall, self.awaited_file);
  }
};

}  // namespace typesight
