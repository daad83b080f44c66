// The entry to the analysis: from a function to the answer for each of its instructions. Indexing
// and `explain` both come through here, so they cannot disagree.
#pragma once

#include <memory>
#include <vector>

#include "core/arch/abi.h"
#include "core/flow/explanation.h"
#include "core/flow/facts/facts.h"
#include "core/flow/owners/tracer.h"
#include "core/flow/predecessors.h"
#include "core/flow/views/rule.h"
#include "core/program/answer.h"
#include "core/program/program.h"
#include "core/types/member_path.h"

namespace typesight {

// The answer for one instruction that accesses memory.
struct Finding {
  Address address = 0;
  Outcome outcome = Outcome::kNoVariable;
  MemoryKind kind = MemoryKind::kNone;
  Rule rule = Rule::kVariable;  // If the kind is kData.
  AccessMode access = AccessMode::kNone;
  uint16_t width = 0;
  bool is_capped = false;  // It is ambiguous because the analysis reached one of its limits.
  StringId variable = StringId::kEmpty;  // In DebugInfo::names.
  const MemberPath* path = nullptr;      // If the kind is kData.
  absl::InlinedVector<const MemberPath*, 2> alternatives;
  absl::InlinedVector<TypeId, 4> rivals;
};

struct FunctionFindings {
  std::vector<Address> instructions;
  std::vector<Address> joins;  // Those that can run after another than the one before them.
  std::vector<Address> fused;  // Jumps that the CPU runs as one with the access before them.
  std::vector<Predecessor> predecessors;  // Of the joins.
  std::vector<Finding> findings;
  std::vector<Origins> origins;  // Of the address of each finding.
  Handover handover;
};

struct Stages;

// Analyses one function at a time. Not thread-safe: use one for each thread.
class Analyzer {
 public:
  Analyzer(const Program& program, const Facts& facts, const Abi& abi);
  ~Analyzer();

  // Valid until the next call. Functions that the linker folded are analysed together. If there
  // are `observations`, adds to them what the function shows of its pointers. If it then has
  // lookups, it must be analysed again, and has no origins until then.
  const FunctionFindings& Analyze(const Function& function, std::vector<Observation>* observations);

  // The provenances that the answers of the last function depend on.
  std::span<const ProvenanceId> lookups() const;

  // Empty unless an instruction at `address` accesses memory.
  Explanation Explain(const Function& function, Address address);

 private:
  std::unique_ptr<Stages> stages_;
  FunctionFindings result_;
};

}  // namespace typesight
