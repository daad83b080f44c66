// Whose data each instruction touches, and what each call passes.
#pragma once

#include <cstdint>
#include <span>

#include "core/base/cold_table.h"
#include "core/flow/owners/origins.h"
#include "core/program/debug_info.h"

namespace typesight {

// Equal origins share one.
enum class OriginsId : uint32_t { kUnknown = 0 };

struct CallSite {
  static constexpr auto kUnknownCallee = static_cast<FunctionId>(UINT32_MAX);

  // The address that it returns to. For a tail call, the entry of the function that makes it.
  Address address = 0;
  FunctionId callee{};
  uint32_t arguments = 0;  // Where OwnerTable::arguments has their number, and then each.
};

// What the instructions that can have run before this one agree on.
struct [[gnu::packed, gnu::aligned(4)]] JoinOrigins {
  Address address = 0;
  OriginsId origins{};
};

// Its origins are owners and arguments, and nothing else. Immutable, and so thread-safe.
struct OwnerTable {
  ColdTable<Origins> origins;
  ColdTable<OriginsId> by_access;  // As AnswerTable::by_access.
  ColdTable<JoinOrigins> joins;    // By address.
  ColdTable<CallSite> calls;       // By address. Only those whose callee is known.
  ColdTable<CallSite> tail_calls;  // By address. A call stack does not show these.
  ColdTable<uint32_t> arguments;

  const Origins& operator[](OriginsId id) const { return origins[Raw(id)]; }

  OriginsId AtJoin(Address address) const;

  // Null if no such call returns there. Some profilers give the address before that.
  const CallSite* CallReturningTo(Address address) const;

  std::span<const CallSite> TailCallsOf(const Function& function) const;

  OriginsId ArgumentOf(const CallSite& call, uint32_t number) const {
    return number < arguments[call.arguments]
               ? static_cast<OriginsId>(arguments[size_t{call.arguments} + 1 + number])
               : OriginsId::kUnknown;
  }

  static void VisitTables(auto& self, auto visit) {
    visit(self.origins, self.by_access, self.joins, self.calls, self.tail_calls, self.arguments);
  }
};

}  // namespace typesight
