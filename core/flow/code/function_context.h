// The function that is being analysed, and the binary around it. Every step reads this, and none
// changes it.
#pragma once

#include "core/arch/abi.h"
#include "core/flow/code/body.h"
#include "core/flow/facts/facts.h"
#include "core/flow/facts/signatures.h"
#include "core/program/program.h"

namespace typesight {

struct FunctionContext {
  const Program& program;
  const Facts& facts;
  const Abi& abi;
  const Signatures signatures{program.types, abi};
  const std::optional<Address> stack_guard = program.image.AddressOf("__stack_chk_guard");

  const Function* function = nullptr;
  FunctionInfo info;
  Body body;
  mutable std::vector<ProvenanceId> lookups;
  std::vector<TypeId> unit_records;  // Those that the function's unit defines, sorted.

  const Image& image() const { return program.image; }
  const TypeGraph& types() const { return program.types; }
  const DebugInfo& debug() const { return program.debug; }

  // What other functions have shown of a provenance. Asking marks this one for the second pass.
  std::span<const Observation> Recall(ProvenanceId provenance) const {
    lookups.push_back(provenance);
    return facts.ObservationsOf(provenance);
  }

  bool is_described() const { return !info.scopes.empty(); }
  bool is_cxx() const {
    return function->unit != UnitId::kNone && debug()[function->unit].language == Language::kCxx;
  }
  bool UnitDefines(TypeId record) const { return std::ranges::binary_search(unit_records, record); }

  const Summary& SummaryOf(const Function& other) const { return facts[debug().IdOf(other)]; }
};

}  // namespace typesight
