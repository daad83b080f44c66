// The function that is being analysed, and the binary around it. Every step reads this, and none
// changes it.
#pragma once

#include "core/arch/abi.h"
#include "core/flow/code/body.h"
#include "core/flow/facts/facts.h"
#include "core/flow/facts/signatures.h"
#include "core/flow/languages/language.h"
#include "core/program/program.h"

namespace typesight {

struct FunctionContext {
  const Program& program;
  const Facts& facts;
  const Abi& abi;
  const Signatures signatures{program.types, abi};
  const std::optional<Address> stack_guard = program.image.AddressOf(kStackGuardSymbol);

  const Function* function = nullptr;
  const Language* language = nullptr;  // Of its unit.
  FunctionInfo info;
  Body body;
  std::vector<TypeId> unit_records;  // Those that the function's unit defines, sorted.

  const Image& image() const { return program.image; }
  const TypeGraph& types() const { return program.types; }
  const DebugInfo& debug() const { return program.debug; }

  bool is_described() const { return !info.scopes.empty(); }
  bool UnitDefines(TypeId record) const { return std::ranges::binary_search(unit_records, record); }

  const Summary& SummaryOf(const Function& other) const { return facts[debug().IdOf(other)]; }
};

}  // namespace typesight
