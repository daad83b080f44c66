#pragma once

#include <vector>

#include "core/program/program.h"
#include "core/types/type_collector.h"

namespace typesight {

// What one thread read from a run of units. Its ids are its own.
struct DebugInfoPart {
  struct Definition {
    Function function;
    FunctionInfo info;       // Empty for a function that is only declared.
    uint64_t name_hash = 0;  // Of the linkage name, to tell copies from folded functions.
    bool is_ghost = false;   // Only its symbol says where it is, so its variables are unknown.
  };

  TypeCollector types;
  StringTableBuilder names;
  std::vector<Unit> units;
  std::vector<Definition> functions;
  std::vector<Global> globals;               // A size of 0 stands for the symbol's or the type's.
  std::vector<Global> declared_globals;      // They count only where no unit has the definition.
  std::vector<std::vector<TypeId>> records;  // For each unit, those that it defines.
};

// Joins the parts, and adds the functions that only the symbol table knows. Not thread-safe.
class DebugInfoBuilder {
 public:
  void Absorb(DebugInfoPart part);

  // Fills the program's types and debug information. Its image must be there.
  void Finish(Program& program) &&;

 private:
  struct Candidate {
    Function function;
    uint64_t name_hash = 0;
    bool is_ghost = false;
    std::vector<AddressRange> code;
  };

  void PackRecords(std::vector<TypeId>& records);
  void AddSymbols(const Image& image);
  void ChooseFunctions(const Image& image, DebugInfo& debug);
  std::vector<Global> ChooseGlobals(const Image& image, const TypeGraph& types);

  TypeCollector types_;
  StringTableBuilder names_;
  std::vector<Unit> units_;
  std::vector<Candidate> candidates_;
  std::vector<Global> globals_;
  std::vector<Global> declared_globals_;
  std::vector<uint8_t> packed_records_;
  std::vector<uint8_t> packed_infos_;
};

}  // namespace typesight
