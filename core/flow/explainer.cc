#include "core/flow/explainer.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/types/type_name.h"

namespace typesight {
namespace {

// About a screenful.
constexpr size_t kMaxExplainedSteps = 24;

// What an observation has in common with the pointer that it is a precedent for.
std::string_view SubjectOf(Rule rule) {
  switch (rule) {
    case Rule::kResult:
      return "the same function's result";
    case Rule::kParameter:
      return "the same parameter";
    case Rule::kSum:
      return "the same sum";
    case Rule::kMask:
      return "a pointer under the same mask";
    case Rule::kCast:
    case Rule::kPayload:
    case Rule::kContainerNode:
      return "a pointer of the same declared type";
    default:
      return "the same member";
  }
}

class Explainer {
 public:
  explicit Explainer(Stages& stages)
      : stages_(stages), context_(stages.context), values_(stages.values) {}

  Explanation Explain(OperationIndex access) {
    address_ = AddressOf(values_.operands[access].instruction);
    explanation_.frame_base = FrameBaseAt(address_);
    explanation_.scope_count = std::ranges::count_if(context_.info.scopes, [&](const Scope& scope) {
      return context_.info.Covers(scope, address_);
    });
    const CandidateList candidates = JudgeAllCandidates(stages_.choices.AccessAt(access));
    for (const Candidate& candidate : candidates) {
      // Views that differ only in their strides would read as the same one twice.
      Explanation::Candidate described = Described(candidate, candidates.front());
      const auto is_same = [&](const Explanation::Candidate& other) {
        return other.type == described.type && other.offset == described.offset;
      };
      if (std::ranges::none_of(explanation_.candidates, is_same)) {
        explanation_.candidates.push_back(std::move(described));
      }
    }
    if (const Choice& choice = stages_.choices[access]; choice.path != nullptr) {
      explanation_.rule = NameOf(choice.support.rule);
      if (choice.assumes_array && choice.support.rule == Rule::kNeighbour) TraceNeighbour(access);
    } else if (choice.is_capped) {
      Step(values_.operands[access].instruction,
           "the analysis reached one of its limits, so the true type may be missing");
      for (Explanation::Candidate& candidate : explanation_.candidates) {
        if (candidate.rejection.empty()) candidate.rejection = "a rival may have been dropped";
      }
    }
    TraceAccess(access);
    std::ranges::reverse(explanation_.steps);
    return std::move(explanation_);
  }

 private:
  Address AddressOf(InstructionIndex index) const {
    return context_.body.instructions[index].address;
  }
  std::string Name(TypeId type) const { return TypeName(context_.types(), type); }
  std::string_view Text(StringId id) const { return context_.debug().names[id]; }

  void Step(InstructionIndex instruction, std::string text) {
    explanation_.steps.push_back({AddressOf(instruction), std::move(text)});
  }

  std::string FrameBaseAt(Address address) const {
    if (context_.info.scopes.empty()) return "";
    if (context_.info.frame_base.base == Location::Base::kRegister) {
      return context_.abi.register_name(context_.info.frame_base.dwarf_register);
    }
    const FrameRule* rule = context_.image().FrameRuleAt(address);
    const int64_t offset = context_.info.frame_base.offset;
    std::string base = offset == 0 ? "CFA" : fmt::format("CFA{:+#x}", offset);
    if (rule == nullptr || rule->base == kNoRegister) return base;
    return fmt::format("{} = {}{:+#x}", base, context_.abi.register_name(rule->base),
                       WrappingAdd(rule->offset, offset));
  }

  Explanation::Candidate Described(const Candidate& candidate, const Candidate& first) const {
    const Object& object = candidate.object;
    Explanation::Candidate described{
        .type = object.view.type,
        .offset = candidate.paths.empty() ? object.view.offset
                                          : static_cast<int64_t>(candidate.paths.front().offset),
        .rejection = Rejection(candidate, first)};
    if (object.global != nullptr) {
      described.variable = Text(object.global->name);
      described.location = fmt::format("at {:#x}", object.global->address);
    } else if (stages_.views.VariableOf(object.support) != nullptr) {
      const Anchor& anchor = stages_.views.anchor(object.support.anchor);
      const FunctionInfo& info = context_.info;
      const uint32_t scope = info.variables[anchor.variable].scope;
      described.variable = Text(info.variables[anchor.variable].name);
      described.location = Describe(info.locations[anchor.location], context_.abi.register_name);
      if (info.Covers(info.scopes[scope], address_)) {
        described.scope_depth = info.DepthOf(scope) + 1;
      }
      described.scope = Text(info.FunctionOf(scope));
    }
    return described;
  }

  std::string Rejection(const Candidate& candidate, const Candidate& first) const {
    const View& view = candidate.object.view;
    switch (candidate.verdict) {
      case Verdict::kChosen:
        return "";
      case Verdict::kStorage:
        return "its raw bytes hold another candidate";
      case Verdict::kInside:
        return "it is part of a larger object";
      case Verdict::kOutranked:
        return WhyOutranked(candidate, first);
      case Verdict::kRival:
        return view.is_disputed ? "it holds on only some of the paths that lead here"
                                : "nothing decides between it and another type";
      case Verdict::kNotPointer:
        return fmt::format("{} is not a pointer", Name(view.type));
      case Verdict::kNoType:
        return "the variable has no type";
      case Verdict::kNoSize:
        return fmt::format("{} has no size", Name(view.type));
      default:
        break;
    }
    const uint64_t size = context_.types()[view.type].size;
    if (!candidate.paths.empty() && candidate.dominance() == Dominance::kOtherBranch) {
      return "the value has this type only on another path";
    }
    if (view.offset < 0) {
      return fmt::format("offset {} is before the start of {}", view.offset, Name(view.type));
    }
    if (std::cmp_greater_equal(view.offset, size)) {
      return fmt::format("offset {} is beyond the {} bytes of {}", view.offset, size,
                         Name(view.type));
    }
    if (!view.strides.empty()) {
      return fmt::format("{} has no array at offset {} for a stride of {}", Name(view.type),
                         view.offset, view.strides.major);
    }
    return fmt::format("no member at offset {} of {} fits the access", view.offset,
                       Name(view.type));
  }

  std::string WhyOutranked(const Candidate& candidate, const Candidate& first) const {
    if (candidate.fit > first.fit) return "the width or kind of the access fits it less well";
    if (candidate.assumes_array) return "it would have to be an element of an array";
    if (first.object.support.dominance < candidate.object.support.dominance) {
      static constexpr std::array kPlaces = {"here", "only earlier", "only later",
                                             "only on some of the paths ahead",
                                             "only on another path"};
      return fmt::format("the value has this type {}",
                         kPlaces[Raw(candidate.object.support.dominance)]);
    }
    return fmt::format("{} says more, or is better attested", Name(first.object.view.type));
  }

  // Steps are added backward, from the access to where its type was learnt.
  void TraceAccess(OperationIndex access) {
    const Operands& operands = values_.operands[access];
    const CandidateList candidates = JudgeAllCandidates(stages_.choices.AccessAt(access));
    const Object object = candidates.empty() ? Object{} : candidates.front().object;
    if (object.global != nullptr && operands.address.is_constant()) return;
    if (object.support.dominance != Dominance::kLive) TraceCopies(operands.address.node, access);
    if (object.support.anchor != kNowhere) {
      return TraceAnchor(stages_.views.anchor(object.support.anchor), object.view.type);
    }
    TraceNode(operands.address.node, object.view.type);
  }

  void TraceAnchor(const Anchor& anchor, TypeId type) {
    static constexpr std::array kReasons = {"", "the prototype makes it", "it is passed as",
                                            "it is returned as", "it is kept in a member that is"};
    if (anchor.source == Anchor::Source::kPrecedent && anchor.observation == kNowhere) {
      return Step(anchor.begin,
                  fmt::format("the links and the element that are known to be here lie as in {}",
                              Name(type)));
    }
    if (anchor.source == Anchor::Source::kPrecedent) {
      Step(anchor.begin, fmt::format("so it is taken to point to {}, which fits", Name(type)));
      return TraceObservation(context_.facts.observations[anchor.observation], anchor.rule);
    }
    if (anchor.source != Anchor::Source::kVariable) {
      return Step(anchor.begin,
                  fmt::format("{} a pointer to {}", kReasons[Raw(anchor.source)], Name(type)));
    }
    const Variable& variable = context_.info.variables[anchor.variable];
    Step(anchor.begin, fmt::format("{} ({}) {}", Text(variable.name), Name(variable.type),
                                   Describe(context_.info.locations[anchor.location],
                                            context_.abi.register_name)));
  }

  void TraceObservation(const Observation& seen, Rule rule) {
    const std::string what = rule == Rule::kReturnedArgument ? "the result is the first argument"
                             : rule == Rule::kNeighbour
                                 ? "an array of them is indexed"
                                 : fmt::format("{} points {} {}", SubjectOf(rule),
                                               seen.offset == 0 ? "to" : "into", Name(seen.type));
    const Function* function = context_.debug().FunctionAt(seen.site);
    explanation_.steps.push_back(
        {seen.site,
         fmt::format("in {}, {}", function != nullptr ? Text(function->name) : "", what)});
  }

  void TraceNeighbour(OperationIndex access) {
    const TypeId element = stages_.choices[access].path->steps.front().type;
    const std::span<const Observation> seen =
        stages_.observations.Find(ProvenanceOf(ProvenanceKind::kElement, element));
    Step(values_.operands[access].instruction,
         fmt::format("the offset is outside {}, so it is guessed to be in a neighbour",
                     Name(element)));
    if (const auto real = std::ranges::find_if(seen, &Observation::is_real); real != seen.end()) {
      TraceObservation(*real, Rule::kNeighbour);
    }
  }

  // Values see through moves, spills and reloads, so those are found again by following registers.
  void TraceCopies(NodeId node, OperationIndex access) {
    const Body& body = context_.body;
    const auto holder = [&](OperationIndex index) {
      const Sum& sum = body.operations[index].sum;
      const bool is_base =
          sum.base < context_.body.register_count &&
          values_.ValueOf(sum.base, values_.operands[index].instruction).node == node;
      return is_base ? sum.base : sum.index;
    };
    Register wanted = holder(access);
    Value slot;
    for (OperationIndex at = access;
         node >= NodeId::kFirstOwn && explanation_.steps.size() < kMaxExplainedSteps;) {
      at = NearestDominating(at, [&](OperationIndex index) {
        const Operation& operation = body.operations[index];
        return values_.operands[index].data.node == node && index != values_[node].operation &&
               (slot.node == NodeId::kFrame
                    ? operation.code == Opcode::kStore && values_.operands[index].address == slot
                    : operation.target == wanted && wanted < kFirstScratch);
      });
      if (at == kNowhere) return;
      const Operation& operation = body.operations[at];
      const Operands& operands = values_.operands[at];
      const auto name = context_.abi.register_name;
      slot = operation.code == Opcode::kLoad ? operands.address : Value{};
      wanted = operation.code == Opcode::kStore ? operation.source : holder(at);
      Step(operands.instruction,
           operation.code == Opcode::kLoad
               ? fmt::format("{} is reloaded from CFA{:+#x}", name(operation.target), slot.offset)
           : operation.code == Opcode::kStore
               ? fmt::format("{} is spilled to CFA{:+#x}", name(wanted), operands.address.offset)
           : operation.sum.constant != 0
               ? fmt::format("{} becomes {}{:+#x}", name(operation.target), name(wanted),
                             operation.sum.constant)
               : fmt::format("{} is copied from {}", name(operation.target), name(wanted)));
    }
  }

  OperationIndex NearestDominating(OperationIndex before, auto matches) const {
    const ControlFlow& flow = stages_.flow;
    const std::vector<Instruction>& instructions = context_.body.instructions;
    for (BlockIndex index = flow.BlockOf(values_.operands[before].instruction);
         index != kNowhere;) {
      const Block& block = flow.blocks()[index];
      while (before > instructions[block.begin].first_operation) {
        if (matches(--before)) return before;
      }
      index = flow.DominatorOf(index);
      if (index != kNowhere) before = instructions[flow.blocks()[index].end - 1].end_operation();
    }
    return kNowhere;
  }

  void TraceNode(NodeId id, TypeId type) {
    if (explanation_.steps.size() >= kMaxExplainedSteps || id < NodeId::kFirstOwn ||
        std::ranges::count(traced_, id) != 0) {
      return;
    }
    traced_.push_back(id);
    const Node& node = values_[id];
    for (const View& view : stages_.views.AttachedTo(id)) {
      if (view.type == type && traced_.size() > 1) {
        return TraceAnchor(
            stages_.views.anchor(stages_.views.SupportAt(view, node.instruction).anchor), type);
      }
    }
    switch (node.kind) {
      case NodeKind::kEntry:
        return Step(node.instruction,
                    fmt::format("the caller supplies {}", context_.abi.register_name(node.cell)));
      case NodeKind::kLoad:
        Step(node.instruction, DescribeLoad(stages_.choices[node.operation]));
        return TraceAccess(node.operation);
      case NodeKind::kResult:
        return Step(node.instruction,
                    type != TypeId::kVoid
                        ? fmt::format("the call returns a pointer to {}", Name(type))
                        : "a call returns it");
      case NodeKind::kMerge:
        Step(node.instruction, fmt::format("{} values merge", node.input_count));
        for (const MergeInput& input : values_.InputsOf(node)) {
          if (input.value.node >= NodeId::kFirstOwn) return TraceNode(input.value.node, type);
        }
        return;
      case NodeKind::kLinear: {
        Step(node.instruction, "an index is added");
        bool is_first = node.b_factor != 1 || node.b.node == NodeId::kZero;
        stages_.views.ForEach(node.a, [&](const View& view) { is_first |= view.is_typed(); });
        return TraceNode(is_first ? node.a.node : node.b.node, type);
      }
      case NodeKind::kBits:
        Step(node.instruction, "bits are masked");
        return TraceNode(node.a.node, type);
      default:
        return Step(node.instruction, "it is computed in a way that loses any type");
    }
  }

  std::string DescribeLoad(const Choice& choice) const {
    if (choice.path == nullptr) return "it is loaded from memory of no known type";
    const std::string member = choice.path->Text(context_.types());
    return fmt::format("it is loaded from {}{}{} ({})", Name(choice.path->steps.front().type),
                       member.empty() ? "" : ", member ", member,
                       Name(choice.path->leaf().spelled));
  }

  Stages& stages_;
  const FunctionContext& context_;
  const Values& values_;

  Address address_ = 0;
  Explanation explanation_;
  std::vector<NodeId> traced_;
};

}  // namespace

Explanation ExplainAccess(Stages& stages, OperationIndex access) {
  return Explainer(stages).Explain(access);
}

}  // namespace typesight
