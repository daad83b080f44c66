// What the analysis of one function knows of all the others.
#pragma once

#include <array>
#include <cstdint>

#include "core/base/cpu.h"
#include "core/base/table.h"
#include "core/program/debug_info.h"

namespace typesight {

// The registers that can carry a pointer into a function: the ABI's arguments, then its register
// for the address of a result if that is another one.
inline constexpr size_t kMaxArguments = 9;

// What each pointer points to, or void.
struct Signature {
  std::array<TypeId, kMaxArguments> arguments{};
  TypeId result = TypeId::kVoid;
};

// What a call to a function does, as far as its caller cares.
struct Summary {
  enum Flag : uint32_t {
    kNoReturn = 1,
    kReturnsFirstArgument = 2,
    kFindsThreadLocal = 4,  // __tls_get_addr
  };

  Signature signature;
  RegisterSet clobbered = 0;
  uint32_t flags = 0;
};

// Immutable, and so thread-safe.
struct Facts {
  Table<Summary> summaries;     // By FunctionId.
  Table<TypeId> element_types;  // The records that the program keeps arrays of. Sorted.

  bool IsElementType(TypeId type) const { return std::ranges::binary_search(element_types, type); }

  const Summary& operator[](FunctionId id) const { return summaries[Raw(id)]; }

  static void VisitTables(auto& self, auto visit) { visit(self.summaries, self.element_types); }
};

}  // namespace typesight
