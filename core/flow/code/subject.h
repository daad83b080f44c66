#pragma once

#include "core/arch/abi.h"
#include "core/flow/code/body.h"
#include "core/flow/facts/facts.h"
#include "core/flow/facts/signatures.h"
#include "core/program/program.h"

namespace typesight {

// The function that is being analysed, and the binary around it. Every stage reads this.
struct Subject {
  const Program& program;
  const Facts& facts;
  const Abi& abi;
  const Signatures signatures{program.types, abi};
  const std::optional<Address> stack_guard = program.image.AddressOf("__stack_chk_guard");

  const Function* function = nullptr;
  FunctionInfo info;
  Body body;
  mutable std::vector<OriginId> questions;
  std::vector<TypeId> unit_records;  // Those that the function's unit defines, sorted.

  const Image& image() const { return program.image; }
  const TypeGraph& types() const { return program.types; }
  const DebugInfo& debug() const { return program.debug; }

  // What other functions have shown of an origin. Asking marks this one for the second pass.
  std::span<const Sighting> Recall(OriginId origin) const {
    questions.push_back(origin);
    return facts.SightingsOf(origin);
  }

  bool is_described() const { return !info.scopes.empty(); }
  bool is_cxx() const {
    return function->unit != UnitId::kNone && debug()[function->unit].language == Language::kCxx;
  }
  bool UnitDefines(TypeId record) const { return std::ranges::binary_search(unit_records, record); }

  const Summary& SummaryOf(const Function& other) const { return facts[debug().IdOf(other)]; }
};

}  // namespace typesight
