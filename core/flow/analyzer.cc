#include "core/flow/analyzer.h"

#include <algorithm>
#include <bit>

#include "core/flow/explainer.h"
#include "core/flow/observations.h"
#include "core/flow/stages.h"

namespace typesight {
namespace {

AccessMode ModeOf(const Operation& access) {
  return access.code == Opcode::kLoad    ? AccessMode::kLoad
         : access.code == Opcode::kStore ? AccessMode::kStore
                                         : AccessMode::kBoth;
}

Finding FindingAt(const Stages& stages, const Instruction& instruction, OperationIndex access) {
  const Body& body = stages.context.body;
  const Choice& choice = stages.choices[access];
  Finding finding{.address = instruction.address,
                  .outcome = choice.outcome,
                  .kind = choice.kind,
                  .access = ModeOf(body.operations[access]),
                  .width = body.operations[access].width,
                  .is_capped = choice.is_capped,
                  .variable = choice.variable,
                  .path = choice.path,
                  .rivals = choice.rivals};
  if (choice.kind == MemoryKind::kData) {
    finding.rule = choice.support.rule;
    for (uint64_t left = choice.likely_arms & (choice.likely_arms - 1); left != 0;
         left &= left - 1) {
      finding.alternatives.push_back(&choice.arms[std::countr_zero(left)]);
    }
  } else if (std::ranges::count(stages.jump_tables.loads, access) != 0) {
    finding.outcome = Outcome::kOk;
    finding.kind = MemoryKind::kJumpTable;
  }

  // A register pair is one wide access.
  const Value address = stages.values.operands[access].address;
  for (OperationIndex next = access + 1; next < instruction.end_operation(); ++next) {
    const Operation& other = body.operations[next];
    if (other.code == body.operations[access].code &&
        stages.values.operands[next].address == address.Plus(finding.width)) {
      finding.width += other.width;
    }
  }
  return finding;
}

void Collect(const Stages& stages, FunctionFindings& result) {
  for (const Instruction& instruction : stages.context.body.instructions) {
    result.instructions.push_back(instruction.address);
    const OperationIndex access = stages.MainAccessOf(instruction);
    if (access != kNowhere) result.findings.push_back(FindingAt(stages, instruction, access));
  }
}

void CollectOrigins(Stages& stages, FunctionFindings& result) {
  for (const Instruction& instruction : stages.context.body.instructions) {
    const OperationIndex access = stages.MainAccessOf(instruction);
    if (access != kNowhere) result.origins.push_back(stages.owners.OfAccess(access));
  }
  stages.owners.FindHandover(stages.jump_tables.edges, result.handover);
}

// What it takes to get from a sampled address to the instruction to blame.
void CollectNeighbours(const Stages& stages, FunctionFindings& result) {
  const FunctionContext& context = stages.context;
  const std::vector<Instruction>& instructions = context.body.instructions;
  for (InstructionIndex index = 0; index < instructions.size(); ++index) {
    const Address address = instructions[index].address;
    const Block& block = stages.flow.blocks()[stages.flow.BlockOf(index)];
    const std::span<const BlockIndex> sources = stages.flow.PredecessorsOf(block);
    const Operation* transfer =
        index > 0 ? context.body.TransferOf(instructions[index - 1]) : nullptr;
    if ((transfer != nullptr && transfer->code != Opcode::kBranch) ||
        (index == block.begin &&
         (block.is_root || sources.size() != 1 || stages.flow.blocks()[sources[0]].end != index))) {
      result.joins.push_back(address);
    } else if (context.abi.are_fused != nullptr &&
               context.body.TransferOf(instructions[index]) != nullptr &&
               stages.MainAccessOf(instructions[index - 1]) != kNowhere &&
               context.abi.are_fused(context.image().BytesAt(instructions[index - 1].address),
                                     context.image().BytesAt(address))) {
      result.fused.push_back(address);
    }
  }
  CollectPredecessors(stages, result.joins, result.predecessors);
}

// Folded code is as much one function's as the other's. `other` is null if that one is not
// described.
void Reconcile(Finding& finding, const Finding* other) {
  const auto root_of = [](const Finding* some) {
    return some != nullptr && some->path != nullptr ? some->path->steps.front().type
                                                    : TypeId::kVoid;
  };
  const bool is_ambiguous = finding.outcome == Outcome::kAmbiguous ||
                            (other != nullptr && other->outcome == Outcome::kAmbiguous);
  if (!is_ambiguous && root_of(&finding) == root_of(other)) {
    if (other != nullptr) finding.rule = std::max(finding.rule, other->rule);
    return;
  }
  Finding disputed{.address = finding.address,
                   .outcome = Outcome::kAmbiguous,
                   .access = finding.access,
                   .width = finding.width,
                   .is_capped = finding.is_capped || (other != nullptr && other->is_capped),
                   .rivals = finding.rivals};
  for (const TypeId type : {root_of(&finding), root_of(other)}) {
    if (type != TypeId::kVoid && std::ranges::count(disputed.rivals, type) == 0) {
      disputed.rivals.push_back(type);
    }
  }
  finding = disputed;
}

}  // namespace

Analyzer::Analyzer(const Program& program, const Facts& facts, const Abi& abi)
    : stages_(std::make_unique<Stages>(program, facts, abi)) {}

Analyzer::~Analyzer() = default;

const FunctionFindings& Analyzer::Analyze(const Function& function,
                                          std::vector<Observation>* observations) {
  result_.instructions.clear();
  result_.joins.clear();
  result_.fused.clear();
  result_.predecessors.clear();
  result_.findings.clear();
  result_.origins.clear();
  result_.handover = {};
  stages_->objects.Trim();
  stages_->observations.Reset();
  const auto run = [&](const Function& twin, FunctionFindings& findings) {
    if (!stages_->Run(twin)) return false;
    Collect(*stages_, findings);
    if (observations != nullptr) CollectObservations(*stages_, *observations);
    return true;
  };
  if (!run(function, result_)) return result_;
  CollectNeighbours(*stages_, result_);
  if (observations == nullptr || lookups().empty()) CollectOrigins(*stages_, result_);
  if ((function.flags & Function::kFolded) == 0) return result_;

  // Beyond this many twins the code is some trivial getter, and is ambiguous without a look.
  constexpr size_t kMaxFoldedCompared = 64;
  const auto folded = std::ranges::equal_range(stages_->context.debug().functions, function.entry,
                                               {}, &Function::entry);
  if (folded.size() == 1 || folded.size() > kMaxFoldedCompared) {
    for (Finding& finding : result_.findings) {
      Reconcile(finding, nullptr);
      finding.is_capped |= folded.size() > 1 && finding.outcome == Outcome::kAmbiguous;
    }
  }
  for (const Function& other :
       std::span(folded).first(std::min(folded.size(), kMaxFoldedCompared))) {
    FunctionFindings theirs;
    if (&other == &function || !run(other, theirs)) continue;
    for (size_t i = 0; i < result_.findings.size(); ++i) {
      Reconcile(result_.findings[i],
                theirs.findings.size() == result_.findings.size() ? &theirs.findings[i] : nullptr);
    }
  }
  return result_;
}

std::span<const ProvenanceId> Analyzer::lookups() const { return stages_->observations.asked(); }

Explanation Analyzer::Explain(const Function& function, Address address) {
  stages_->observations.Reset();
  if (!stages_->Run(function)) return {};
  const InstructionIndex index = stages_->context.body.At(address);
  const OperationIndex access =
      index != kNowhere ? stages_->MainAccessOf(stages_->context.body.instructions[index])
                        : kNowhere;
  if (access == kNowhere) return {};
  Explanation explanation = ExplainAccess(*stages_, access);
  if ((function.flags & Function::kFolded) != 0) {
    explanation.steps.insert(
        explanation.steps.begin(),
        {function.entry,
         "several functions were folded into this code; the steps are those of one"});
    for (const Finding& finding : Analyze(function, /*observations=*/nullptr).findings) {
      if (finding.address == address) explanation.rule = NameOf(finding.rule);
    }
  }
  return explanation;
}

}  // namespace typesight
