// What DWARF says of a binary's units, functions and global variables.
#pragma once

#include <cstdint>
#include <span>

#include "core/base/address.h"
#include "core/base/cold_table.h"
#include "core/base/string_table.h"
#include "core/base/table.h"
#include "core/program/function_info.h"
#include "core/types/type_graph.h"

namespace typesight {

enum class UnitId : uint32_t { kNone = UINT32_MAX };
enum class FunctionId : uint32_t {};

struct Unit {
  uint64_t die_offset = 0;
  Extent records;  // In DebugInfo::packed_records.
  StringId name = StringId::kEmpty;
  uint32_t language = 0;  // Its DW_AT_language.
};

// A function that DWARF describes, that only has a symbol, or that is imported.
struct Function {
  enum Flag : uint32_t {
    kDescribed = 1,  // It has a FunctionInfo.
    kNoReturn = 2,
    kIrregular = 4,  // The compiler changed its parameters, so the prototype does not place them.
    kFolded = 8,     // The linker merged it with different functions that have the same code.
    kHasVariables = 16,  // Its DWARF says where they are, so one without a location is gone.
  };

  Address entry = 0;
  Extent info;                       // Its FunctionInfo, in DebugInfo::packed_infos.
  StringId name = StringId::kEmpty;  // Plain, as in the source; empty if it only has a symbol.
  TypeId prototype = TypeId::kVoid;
  UnitId unit = UnitId::kNone;
  uint32_t flags = 0;
};

// A run of one function's code. A function with a cold part has several.
struct CodeRange {
  Address begin = 0;
  uint32_t size = 0;
  FunctionId function{};
};

// A variable with static or thread storage, or one piece of it.
struct Global {
  Address address = 0;
  uint64_t size = 0;  // May exceed the type's, by a flexible array's initialiser.
  StringId name = StringId::kEmpty;
  TypeId type = TypeId::kVoid;
  UnitId unit = UnitId::kNone;
  uint32_t piece_offset = 0;
};

// Immutable, and so thread-safe.
struct DebugInfo {
  Table<Unit> units;
  Table<Function> functions;     // By entry. Functions that were folded share one.
  Table<CodeRange> code_ranges;  // By address, without overlaps.
  ColdTable<Global> globals;     // By address.
  ColdTable<uint8_t> packed_records;
  ColdTable<uint8_t> packed_infos;
  ColdStringTable names;

  const Unit& operator[](UnitId id) const { return units[Raw(id)]; }
  const Function& operator[](FunctionId id) const { return functions[Raw(id)]; }
  FunctionId IdOf(const Function& function) const {
    return static_cast<FunctionId>(&function - functions.data());
  }

  // Each of these is null where there is none.
  const Function* FunctionAt(Address address) const;
  const Function* FunctionEnteredAt(Address entry) const;
  const Global* GlobalAt(Address address) const;

  // The named records that a unit defines, sorted. Compilers leave out those that it does not use.
  std::vector<TypeId> RecordsOf(UnitId unit) const;

  // Leaves `info` empty unless the function is described.
  void Unpack(const Function& function, FunctionInfo& info) const;

  // The code that belongs to the function whose `info` this is, in address order.
  std::vector<AddressRange> CodeOf(const Function& function, const FunctionInfo& info) const;

  static void VisitTables(auto& self, auto visit) {
    visit(self.units, self.functions, self.code_ranges, self.globals, self.packed_records,
          self.packed_infos, self.names.text);
  }
};

}  // namespace typesight
