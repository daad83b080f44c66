// Applies the calling convention to a prototype, to find which register carries which pointer into
// and out of a function. That is how a type crosses a call, where DWARF has no variable for it.
#pragma once

#include <span>
#include <vector>

#include "core/arch/abi.h"
#include "core/flow/facts/facts.h"
#include "core/program/function_info.h"

namespace typesight {

class Signatures {
 public:
  Signatures(const TypeGraph& types, const Abi& abi);

  // The registers of Signature::arguments.
  std::span<const Register> registers() const { return registers_; }

  // Places the parameters by the calling convention, as far as that is certain.
  Signature OfPrototype(TypeId prototype) const;

  // Trusts the parameters' locations at the entry first, for they also hold for a clone.
  Signature OfFunction(const Function& function, const FunctionInfo& info,
                       Address first_instruction) const;

 private:
  bool HasFloats(TypeId id, int depth = 0) const;
  bool IsReturnedInMemory(TypeId id) const;

  const TypeGraph& types_;
  const Abi& abi_;
  std::vector<Register> registers_;
  size_t result_address_;  // The position in `registers_` of the address of a result in memory.
};

// What the 8 bytes at `offset` of a value of a type point to. Empty unless they are a pointer.
// This sees through wrappers such as iterators and smart pointers.
std::optional<TypeId> PointeeOf(const TypeGraph& types, TypeId id, uint64_t offset = 0);

}  // namespace typesight
