#pragma once

#include <cstdint>

#include "core/flow/facts/facts.h"
#include "core/index/answer_table.h"
#include "core/index/owner_table.h"
#include "core/program/program.h"

namespace typesight {

// Raise the first when a table's records change, and the second when answers do.
inline constexpr uint32_t kIndexFormatVersion = 7;
inline constexpr uint32_t kAnalysisVersion = 5;
inline constexpr uint32_t kIndexVersion = kIndexFormatVersion << 16 | kAnalysisVersion;

// All that an index holds.
struct IndexContents {
  Program program;
  Facts facts;
  AnswerTable answers;
  OwnerTable owners;

  // Calls `visit` with each table, in the order of the file.
  static void ForEachTable(auto& self, auto visit) {
    ForEachProgramTable(self, visit);
    ForEachAnalysisTable(self, visit);
  }

  static void ForEachProgramTable(auto& self, auto visit) {
    Program::VisitTables(self.program, [&](auto&... tables) { (visit(tables), ...); });
  }

  static void ForEachAnalysisTable(auto& self, auto visit) {
    const auto visit_each = [&](auto&... tables) { (visit(tables), ...); };
    Facts::VisitTables(self.facts, visit_each);
    AnswerTable::VisitTables(self.answers, visit_each);
    OwnerTable::VisitTables(self.owners, visit_each);
  }
};

}  // namespace typesight
