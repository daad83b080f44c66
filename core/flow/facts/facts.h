// Interprocedural facts: what the analysis of one function knows of all the others. Summaries say
// what a call does, and are computed before any function is analysed. Observations say which types
// pointers turned out to have, and are what the first pass leaves for the second.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/base/cold_table.h"
#include "core/base/cpu.h"
#include "core/flow/facts/provenance_id.h"
#include "core/program/debug_info.h"

namespace typesight {

// The registers that can carry a pointer into a function: the ABI's arguments, then its register
// for the address of a result if that is another one.
inline constexpr size_t kMaxArguments = 9;

// What each pointer points to, or void.
struct Signature {
  std::array<TypeId, kMaxArguments> arguments{};
  TypeId result = TypeId::kVoid;
  // The argument registers that the prototype accounts for. All of them where that is not certain.
  uint32_t register_count = kMaxArguments;
};

// What a call to a function does, as far as its caller cares.
struct Summary {
  enum Flag : uint32_t {
    kNoReturn = 1,
    kReturnsFirstArgument = 2,
    kFindsThreadLocal = 4,  // __tls_get_addr
    kOtherConvention = 8,   // It may clobber more than `clobbered`, but nothing that callers read.
  };

  Signature signature;
  RegisterSet clobbered = 0;
  uint32_t flags = 0;
};

// Somewhere in `unit`, a pointer of that provenance was known to point `offset` bytes into a
// `type`.
struct Observation {
  ProvenanceId provenance{};
  TypeId type = TypeId::kVoid;
  int32_t offset = 0;
  UnitId unit = UnitId::kNone;  // None if it only follows from the layout of `type`.
  uint32_t count = 1;           // Of the functions that showed it.
  Address site = 0;             // An instruction in the first of those, for `explain` to name.

  // A type whose layout merely allows a cast can count against a guess, but never for one.
  bool is_real() const { return unit != UnitId::kNone; }
  auto operator<=>(const Observation&) const = default;
};

// Immutable, and so thread-safe.
struct Facts {
  ColdTable<Summary> summaries;         // By FunctionId.
  ColdTable<Observation> observations;  // Sorted.

  const Summary& operator[](FunctionId id) const { return summaries[Raw(id)]; }

  static void VisitTables(auto& self, auto visit) { visit(self.summaries, self.observations); }
};

// Looks up observations for one function, and keeps the provenances that were asked for. The first
// pass has no observations yet, so a function that asked for any is analysed again in the second.
class ObservationLookup {
 public:
  explicit ObservationLookup(const Facts& facts) : facts_(facts) {}

  std::span<const Observation> Find(ProvenanceId provenance) {
    asked_.push_back(provenance);
    return std::ranges::equal_range(facts_.observations.Whole(), provenance, {},
                                    &Observation::provenance);
  }
  uint32_t PositionOf(const Observation& found) const {
    return &found - facts_.observations.Whole().data();
  }
  std::span<const ProvenanceId> asked() const { return asked_; }
  void Reset() { asked_.clear(); }

 private:
  const Facts& facts_;
  std::vector<ProvenanceId> asked_;
};

}  // namespace typesight
