#include "core/flow/observations.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/flow/precedents/provenance.h"
#include "core/flow/stages.h"

namespace typesight {
namespace {

// A provenance with more types than this, such as the result of malloc, predicts nothing.
constexpr size_t kMaxTypesOfAProvenance = 400;
// Nor does a struct that more than this many others embed, such as a list's link.
constexpr size_t kMaxContainers = 12;
// A clone may have split one parameter into several.
constexpr size_t kParametersGainedByClone = 2;

class ObservationCollector {
 public:
  ObservationCollector(Stages& stages, std::vector<Observation>& observations)
      : stages_(stages),
        context_(stages.context),
        types_(context_.types()),
        values_(stages.values),
        provenances_(context_, values_, stages.choices),
        observations_(observations) {}

  void Collect() {
    for (const NodeId id : values_.order) {
      if (!stages_.views.AttachedTo(id).empty()) FromNode(id);
    }
    for (const OperationIndex access : stages_.uses.accesses()) FromAccess(access);
    size_t returns = 0;
    size_t returns_of_argument = 0;
    for (OperationIndex index = 0; index < values_.operands.size(); ++index) {
      const Operands& operands = values_.operands[index];
      const Opcode code = context_.body.operations[index].code;
      if (operands.first_argument != kNowhere) FromCall(operands);
      if (code == Opcode::kReturn) FromReturn(operands);
      returns +=
          code == Opcode::kReturn || (code != Opcode::kCall && operands.first_argument != kNowhere);
      returns_of_argument +=
          code == Opcode::kReturn &&
          operands.data == Value{Values::EntryValueOf(context_.abi.arguments.front())};
    }
    if (returns > 0 && returns == returns_of_argument && ReturnsUntypedPointer()) {
      Add({ProvenanceOf(ProvenanceKind::kReturnsArgument, context_.function->entry)}, {},
          stages_.flow.entry());
    }
  }

 private:
  void Add(const Provenance& provenance, const View& view, InstructionIndex site) {
    const int64_t offset = view.ShiftedBack(provenance.offset).offset;
    // After an addend of unknown size, the offset in the object is not known either.
    const uint64_t size = types_[view.type].size;
    const bool is_placed = view.strides.empty() || (size != 0 && view.strides.Gcd() % size == 0);
    if (is_placed && std::in_range<int32_t>(offset)) {
      observations_.push_back({provenance.id, view.type, static_cast<int32_t>(offset),
                               context_.function->unit, 1,
                               context_.body.instructions[site].address});
    }
  }

  bool IsTelling(const View& view) const {
    return view.space == Space::kObject && !view.is_disputed &&
           view.dominance == Dominance::kDominates && types_[view.type].size != 0 &&
           (view.anchor == kNowhere ||
            stages_.views.anchor(view.anchor).source != Anchor::Source::kPrecedent);
  }

  // A type that the value was given, and does not have by the way that it was made.
  void FromNode(NodeId id) {
    ViewList views;
    stages_.views.ForEach({id}, [&](const View& view) {
      if (IsTelling(view)) views.push_back(view);
    });
    for (const View& view : views) {
      const auto holds_it = [&](const View& other) {
        return &other != &view && (other.type == view.type ? other.anchor == kNowhere
                                                           : stages_.objects.IsPartOf(view, other));
      };
      if (view.anchor == kNowhere || std::ranges::any_of(views, holds_it)) continue;
      const InstructionIndex site = stages_.views.anchor(view.anchor).begin;
      for (const Provenance& provenance : provenances_.Of({id})) {
        if (provenance.strides.empty() || view.offset == provenance.offset)
          Add(provenance, view, site);
      }
      for (const View& other : views) {
        if (IsCastOf(view, other)) {
          Add({ProvenanceOf(ProvenanceKind::kCast, other.type), other.offset}, view, site);
        }
      }
    }
  }

  // Whether `view` is of a record around the other, just after it, or in its raw storage.
  bool IsCastOf(const View& view, const View& other) {
    if (view.type == other.type || !types_[view.type].is_record() ||
        !types_[other.type].is_record() || view.strides != other.strides) {
      return false;
    }
    // A payload follows its header after padding of at most a cache line.
    constexpr int64_t kLargestGap = 64;
    const int64_t start = other.ShiftedBack(view.offset).offset;
    const auto size = static_cast<int64_t>(types_[other.type].size);
    if (start >= size) return start < size + kLargestGap && other.offset == 0;
    return stages_.objects.IsPartOf(other, view, /*may_be_element=*/false) ||
           std::ranges::any_of(stages_.objects.PathsAt({other.type, 1, start}),
                               [&](const MemberPath& path) {
                                 return EndsInRawStorage(types_, path) ||
                                        (EndsInWord(types_, path) && path.leaf().offset == 0 &&
                                         types_[view.type].size == sizeof(uint64_t) &&
                                         types_[view.type].member_count > 1);
                               });
  }

  void FromAccess(OperationIndex access) {
    const Choice& choice = stages_.choices[access];
    if (choice.path == nullptr) return;
    const TypeId root = choice.path->steps.front().type;
    if (choice.is_indexed && types_[root].is_record()) {
      Add({ProvenanceOf(ProvenanceKind::kElement, root)}, {}, values_.operands[access].instruction);
    }
    const Operation& operation = context_.body.operations[access];
    if (operation.code == Opcode::kStore && operation.width == 8 &&
        (choice.pointees.size() != 1 || choice.may_be_untyped ||
         choice.pointees.front() == TypeId::kVoid)) {
      const Operands& operands = values_.operands[access];
      const ObjectList objects = stages_.objects.At(operands.data, operands.instruction);
      for (const Provenance& provenance :
           objects.empty() ? ProvenanceList{} : provenances_.OfContent(access)) {
        AddAll(provenance, objects, operands.instruction);
      }
    }
  }

  void FromCall(const Operands& call) {
    const Function* callee = CalleeOf(context_, call);
    if (callee == nullptr || (callee->flags & Function::kDescribed) == 0) return;
    const Summary& summary = context_.SummaryOf(*callee);
    const std::span<const Register> registers = context_.signatures.registers();
    // Registers beyond the parameters hold leftovers.
    const size_t count =
        types_[callee->prototype].member_count +
        ((callee->flags & Function::kIrregular) != 0 ? kParametersGainedByClone : 0);
    for (size_t i = 0; i < std::min(count, registers.size()); ++i) {
      if (types_[summary.signature.arguments[i]].is_record()) continue;
      AddAll({ProvenanceOf(ProvenanceKind::kParameter, callee->entry, registers[i])},
             stages_.objects.At(values_.arguments[call.first_argument + i], call.instruction),
             call.instruction);
    }
  }

  void FromReturn(const Operands& operands) {
    if (ReturnsUntypedPointer()) {
      AddAll({ProvenanceOf(ProvenanceKind::kResult, context_.function->entry)},
             stages_.objects.At(operands.data, operands.instruction), operands.instruction);
    }
  }

  bool ReturnsUntypedPointer() const {
    const Type& result = types_.Stripped(types_[context_.function->prototype].target);
    return result.is_pointer() && types_.SizeOf(result.target) <= 1;
  }

  void AddAll(const Provenance& provenance, const ObjectList& objects, InstructionIndex site) {
    for (const Object& object : objects) {
      const int64_t size = types_[object.view.type].size;
      if (IsTelling(object.view) && object.support.dominance <= Dominance::kPostDominates &&
          object.view.offset >= 0 && object.view.offset < size) {
        Add(provenance, object.view, site);
      }
    }
  }

  Stages& stages_;
  const FunctionContext& context_;
  const TypeGraph& types_;
  const Values& values_;
  const ProvenanceFinder provenances_;
  std::vector<Observation>& observations_;
};

// A pointer to a record may be cast to one that starts with it, or to one of the few that hold it.
void AddLayoutObservations(const TypeGraph& types, std::vector<Observation>& observations) {
  absl::flat_hash_map<TypeId, std::vector<Observation>> containers;
  for (const Type& type : types.types) {
    if (type.kind != TypeKind::kStruct || (type.flags & Type::kUnnamed) != 0) continue;
    for (const Member& member : types.MembersOf(type)) {
      const Type* part = &types.Stripped(member.type);
      if (part->is_pointer() && PointsToArray(types.names[member.name])) {
        observations.push_back(
            {ProvenanceOf(ProvenanceKind::kElement, types.Canonical(part->target))});
      }
      if (!member.is_laid_out() || !part->is_record() || part->size == 0 ||
          !std::in_range<int32_t>(member.offset)) {
        continue;
      }
      if (member.offset != 0) {
        containers[part->canonical].push_back({ProvenanceOf(ProvenanceKind::kCast, part->canonical),
                                               type.canonical,
                                               static_cast<int32_t>(member.offset)});
        continue;
      }
      while (part->kind == TypeKind::kStruct && part->member_count > 0) {
        if (part->size >= 8 && part->size < type.size) {
          observations.push_back(
              {ProvenanceOf(ProvenanceKind::kCast, part->canonical), type.canonical});
        }
        const Member& first = types.MembersOf(*part).front();
        part =
            &types.Stripped(first.is_laid_out() && first.offset == 0 ? first.type : TypeId::kVoid);
      }
    }
  }
  for (const auto& [part, holders] : containers) {
    if (holders.size() > kMaxContainers) {
      observations.push_back({ProvenanceOf(ProvenanceKind::kEmbedded, part)});
    } else if (types[part].size >= 8) {
      observations.insert(observations.end(), holders.begin(), holders.end());
    }
  }
}

bool AreAlike(const Observation& a, const Observation& b) {
  return a.provenance == b.provenance && a.type == b.type && a.offset == b.offset &&
         a.unit == b.unit;
}

}  // namespace

void CollectObservations(Stages& stages, std::vector<Observation>& observations) {
  if (stages.context.function->unit == UnitId::kNone) return;
  const size_t first = observations.size();
  ObservationCollector(stages, observations).Collect();
  std::sort(observations.begin() + first, observations.end());
  observations.erase(std::unique(observations.begin() + first, observations.end(), AreAlike),
                     observations.end());
}

std::vector<Observation> MergeObservations(const TypeGraph& types,
                                           std::vector<Observation> observations) {
  AddLayoutObservations(types, observations);
  std::ranges::sort(observations);
  std::vector<Observation> settled;
  for (auto next = observations.begin(); next != observations.end();) {
    const size_t first = settled.size();
    size_t type_count = 1;
    for (settled.push_back(*next++);
         next != observations.end() && next->provenance == settled.back().provenance; ++next) {
      type_count += next->type != settled.back().type;
      if (AreAlike(*next, settled.back())) {
        ++settled.back().count;
      } else {
        settled.push_back(*next);
      }
    }
    if (type_count > kMaxTypesOfAProvenance) {
      settled[first] = {.provenance = settled[first].provenance};
      settled.resize(first + 1);
    }
  }
  return settled;
}

}  // namespace typesight
