#include "core/flow/owners/sources.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "core/flow/owners/own_members.h"

namespace typesight {
namespace {

using Steps = std::span<const PathStep>;

constexpr PointerSource kUnknownSource = {{.kind = Origin::Kind::kUnknown}};

// Masks of these bits align a pointer or tag it, and leave it in the same object.
constexpr uint64_t kAlignmentBits = 63;

PointerSource Then(PointerSource source, uint8_t steps_after) {
  return {source.origin.Then(steps_after), source.from};
}

uint8_t DirectionOf(int64_t offset) {
  return offset < 0 ? Origin::kBackward : offset > 0 ? Origin::kAdvanced : 0;
}

Steps SharedSteps(Steps a, Steps b) {
  return {a.begin(), std::ranges::mismatch(a, b, {}, &PathStep::member, &PathStep::member).in1};
}

// The steps that hold whichever arm of a union is meant. One load may serve several arms that are
// pointers.
Steps CertainSteps(const TypeGraph& types, const Choice& choice) {
  Steps steps = choice.path->steps;
  for (size_t count = steps.size();
       choice.arms.size() > 1 && choice.pointees.size() > 1 && count > 0; --count) {
    if (types[steps[count - 1].type].kind != TypeKind::kUnion) continue;
    steps = steps.first(count);
    break;
  }
  for (uint64_t left = choice.likely_arms; left != 0; left &= left - 1) {
    steps = SharedSteps(steps, choice.arms[std::countr_zero(left)].steps);
  }
  return steps;
}

// The steps down to the object that a pointer to `wanted` means. If there is no such object, it is
// the outermost one that starts at the pointer, or else the array that the pointer is inside.
Steps StepsTo(const TypeGraph& types, const SourceFinder::Interior& interior, TypeId wanted) {
  const auto starts_here = [&](const PathStep& step) { return step.offset == interior.lead; };
  Steps shared = interior.paths.front().steps;
  for (const MemberPath& path : interior.paths) {
    const auto* const found = std::ranges::find_if(path.steps, [&](const PathStep& step) {
      // Any object may be handed on as bytes.
      const bool is_cast = types[wanted].size <= 1 && step.member != nullptr;
      return starts_here(step) && step.type == wanted && !is_cast;
    });
    if (found != path.steps.end()) return {path.steps.begin(), found + 1};
    shared = SharedSteps(shared, path.steps);
  }
  const auto start = std::ranges::find_if(shared, starts_here);
  return start != shared.end() ? Steps(shared.begin(), start + 1) : shared;
}

// The step of the record that a pointer member links to another of its kind, if it does.
std::optional<size_t> LinkedStep(const TypeGraph& types, Steps steps, OwnMember own) {
  const Type& leaf = types[steps.back().type];
  const Type& member = types[steps[own.member].type];
  if (!leaf.is_pointer() || (member.is_from_library() && IsSequence(types.NameOf(member)))) {
    return std::nullopt;
  }
  const StringId pointee = types.Stripped(leaf.target).name;
  for (size_t at = 0; at <= own.holder; ++at) {
    if (types[steps[at].type].is_record() && types[steps[at].type].name == pointee) return at;
  }
  return std::nullopt;
}

// Compilers fold the constant of `letters[c - 'a']` into the address, which then lies deep in
// another global, or in one that has no array.
bool MayBeNeighbour(const TypeGraph& types, const Object& object) {
  const Strides& strides = object.view.strides;
  if (strides.empty() || strides.descends != 0) return false;
  return object.is_element() ? object.element > kMaxIndexBias
                             : types[object.view.type].size <= strides.major;
}

// Compilers turn `*--end` into `end[i - 1]`, with such an index.
bool CountsDownFromZero(const Values& values, NodeId index) {
  const auto inputs = values.InputsOf(values[index]);
  return !inputs.empty() && std::ranges::all_of(inputs, [&](const MergeInput& input) {
    return input.value.offset <= 0 &&
           (input.value.node == index || input.value.node == NodeId::kZero);
  });
}

bool IsSound(const Object& object) {
  return !object.view.is_disputed && object.support.dominance <= Dominance::kPostDominates &&
         object.support.evidence() != Evidence::kGuessed;
}

}  // namespace

PointerSources SourceFinder::OfNode(NodeId id) const {
  const Node& node = values_[id];
  switch (node.kind) {
    case NodeKind::kEntry: {
      const std::span<const Register> registers = context_.signatures.registers();
      const uint16_t number = std::ranges::find(registers, node.cell) - registers.begin();
      if (number == registers.size()) break;
      return {{{.argument = number, .kind = Origin::Kind::kArgument}}};
    }
    case NodeKind::kResult: {
      if (const std::optional<PointerSource> container = OfNewStorage(id)) return {*container};
      const uint32_t call =
          values_.operands[node.operation].first_argument / context_.signatures.registers().size();
      return {{{.index = call, .kind = Origin::Kind::kResult}}};
    }
    case NodeKind::kLoad:
      return {OfContent(node.operation)};
    case NodeKind::kMerge:
      return OfMerge(id);
    case NodeKind::kLinear:
      return {OfSum(node)};
    case NodeKind::kBits: {
      const Operation& mask = context_.body.operations[node.operation];
      const uint64_t changed = mask.code == Opcode::kAnd ? ~node.b.offset : node.b.offset;
      if (mask.code == Opcode::kInsert || mask.width != 8 || mask.shift != 0 ||
          changed > kAlignmentBits) {
        break;
      }
      return {OfPointer(node.a, node.instruction, TypeId::kVoid)};
    }
    default:
      break;
  }
  return {kUnknownSource};
}

PointerSource SourceFinder::OfAccess(OperationIndex access) const {
  const Choice& choice = choices_[access];
  if (choice.kind > MemoryKind::kData) return kUnknownSource;
  if (choice.kind == MemoryKind::kData && choice.support.evidence() != Evidence::kGuessed) {
    // What lies inside a library's object, such as a lock, belongs to the member that has it.
    const TypeGraph& types = context_.types();
    const Steps steps = CertainSteps(types, choice);
    const auto is_from_library = [&](const PathStep& step) {
      return types[step.type].is_from_library();
    };
    const std::optional<OwnMember> own =
        std::ranges::any_of(steps, is_from_library) ? LastOwnMember(types, steps) : std::nullopt;
    if (own && std::ranges::any_of(steps.subspan(own->member), is_from_library)) {
      return {OriginAt(types, steps, *own)};
    }
  }
  return OfRoot(access);
}

// Of the object that an access was found to be in.
PointerSource SourceFinder::OfRoot(OperationIndex access) const {
  const Choice& choice = choices_[access];
  const Operands& operands = values_.operands[access];
  if (choice.is_in_frame) return kUnknownSource;
  // clang only declares a container that a unit does not construct. Its parts then have types of
  // their own, though they lie in a member of the program.
  if (choice.path != nullptr &&
      context_.types()[choice.path->steps.front().type].is_from_library()) {
    const PathStep& root = choice.path->steps.front();
    return OfPointer(operands.address.Minus(root.offset), operands.instruction, root.type);
  }
  return Then(OfObjectAt(operands.address, operands.instruction),
              (choice.is_indexed ? Origin::kIndexed : 0) |
                  (operands.address.node >= NodeId::kFirstOwn
                       ? DirectionOf(operands.address.offset) & Origin::kBackward
                       : 0));
}

// A global is its own owner, and a local has none.
PointerSource SourceFinder::OfObjectAt(Value value, InstructionIndex instruction) const {
  ObjectList objects;
  bool is_placed = value.node < NodeId::kFirstOwn;
  views_.ForEach(value, [&](const View& view) {
    if (view.space < Space::kImage || view.space > Space::kPerCpu || view.is_disputed) return;
    is_placed = true;
    if (view.space != Space::kFrame) objects_.Find(view, instruction, objects);
  });
  if (!is_placed) return {.from = value.node};
  const Object* found = nullptr;
  for (const Object& object : objects) {
    if (object.global == nullptr) continue;
    if (found != nullptr && found->global != object.global) return kUnknownSource;
    found = &object;
  }
  if (found == nullptr || found->global->name == StringId::kEmpty ||
      MayBeNeighbour(context_.types(), *found)) {
    return kUnknownSource;
  }
  const Global& global = *found->global;
  const bool is_inside =
      found->element > 0 || found->view.offset > 0 || !found->view.strides.empty();
  return {{.type = global.type,
           .index = static_cast<uint32_t>(context_.debug().globals.PositionOf(global)),
           .kind = Origin::Kind::kGlobal,
           .steps = static_cast<uint8_t>(is_inside ? Origin::kAdvanced : 0)}};
}

PointerSource SourceFinder::OfContent(OperationIndex access) const {
  const Choice& choice = choices_[access];
  const Operands& operands = values_.operands[access];
  if (context_.body.operations[access].width != 8) return kUnknownSource;
  // What is read from an unknown place may come from a member, which would be the nearer owner.
  // But a loop that reads its next address there follows a link.
  if (choice.kind != MemoryKind::kData || choice.support.evidence() == Evidence::kGuessed) {
    return IsNextInLoop(access) ? PointerSource{{.steps = Origin::kLoaded}, operands.address.node}
                                : kUnknownSource;
  }
  const TypeGraph& types = context_.types();
  const Steps steps = CertainSteps(types, choice);
  const Type& leaf = types[steps.back().type];
  if (leaf.is_scalar() && !leaf.is_pointer()) return kUnknownSource;
  const bool is_to_node =
      !choice.pointees.empty() && types[choice.pointees.front()].is_from_library();
  const uint8_t steps_after = Origin::kLoaded | (is_to_node ? Origin::kToNode : 0);
  const auto holder = [&] { return Then(OfRoot(access), steps_after); };

  const std::optional<OwnMember> own = LastOwnMember(types, steps);
  if (!own) {
    // Either of two links, as in `less ? node->left : node->right`.
    if (choice.pointees.size() == 1 && choice.pointees.front() == steps.back().type)
      return holder();
    // A record without a name has no word for its members, unless it is a global.
    const Type& root = types[steps.front().type];
    const PointerSource source = holder();
    const bool is_nameless = !root.is_scalar() && !root.is_from_library();
    return is_nameless && !source.origin.is_owner() ? kUnknownSource : source;
  }
  const std::optional<size_t> linked = LinkedStep(types, steps, *own);
  if (!linked) return {OriginAt(types, steps, *own).Then(steps_after)};
  // In `task->children.next`, the link is embedded, and the member that has it heads the chain.
  const std::optional<OwnMember> head = LastOwnMember(types, steps.first(*linked + 1));
  return head && !IsNextInLoop(access)
             ? PointerSource{OriginAt(types, steps, *head).Then(Origin::kLoaded)}
             : holder();
}

// What a container allocates is its own from the start, as when a hash table fills its new buckets
// before it points to them.
std::optional<PointerSource> SourceFinder::OfNewStorage(NodeId result) const {
  const OperationIndex store = uses_.StoreOf(result);
  const Function* callee = CalleeOf(context_, values_.operands[values_[result].operation]);
  if (store == kNowhere || callee == nullptr || choices_[store].kind != MemoryKind::kData)
    return std::nullopt;
  const Routine* routine = RoutineOf(context_.image(), *callee);
  const std::span<const PathStep> steps = choices_[store].path->steps;
  const bool is_by_library =
      steps.size() > 1 && context_.types()[steps.end()[-2].type].is_from_library();
  return routine != nullptr && routine->allocates && is_by_library ? std::optional(OfContent(store))
                                                                   : std::nullopt;
}

// As in `p = p->next`.
bool SourceFinder::IsNextInLoop(OperationIndex load) const {
  const Operands& operands = values_.operands[load];
  return std::ranges::any_of(values_.InputsOf(values_[operands.address.node]),
                             [&](const MergeInput& input) {
                               return input.closes_loop && input.value.node == operands.data.node;
                             });
}

SourceFinder::Interior SourceFinder::InteriorOf(Value value, InstructionIndex instruction,
                                                TypeId wanted) const {
  const TypeGraph& types = context_.types();
  bool is_inside = false;
  views_.ForEach(value, [&](const View& view) {
    is_inside |= view.is_typed() && (view.space != Space::kObject || view.offset != 0 ||
                                     !view.strides.empty() || view.type != wanted);
  });
  Interior interior;
  uint64_t size = 0;
  for (const Object& object : is_inside ? objects_.At(value, instruction) : ObjectList()) {
    const View& view = object.view;
    if (!types[view.type].is_record() || !IsSound(object) || types[view.type].size <= size)
      continue;
    // An object may start with an empty member, as a std::map does, and no path ends in that. So
    // its second word is tried too.
    for (const int64_t lead : {size_t{0}, sizeof(Address)}) {
      const auto paths = objects_.PathsAt({view.type, 1, view.Shifted(lead).offset, view.strides});
      if (paths.empty() ||
          (lead != 0 && std::ranges::count(paths[0].steps, lead, &PathStep::offset) == 0))
        continue;
      interior = {paths, lead};
      size = types[view.type].size;
      break;
    }
    if (size < types[view.type].size && !view.strides.empty() && types[wanted].is_from_library() &&
        !types[view.type].is_from_library()) {
      return {.is_lost = true};
    }
  }
  return interior;
}

PointerSource SourceFinder::OfPointer(Value value, InstructionIndex instruction,
                                      TypeId wanted) const {
  if (value == Value{NodeId::kZero}) return {};
  const Interior interior = InteriorOf(value, instruction, wanted);
  if (interior.is_lost) return kUnknownSource;
  if (interior.paths.empty()) return OfObjectAt(value, instruction);
  const TypeGraph& types = context_.types();
  const Steps steps = StepsTo(types, interior, wanted);
  if (const auto own = LastOwnMember(types, steps)) {
    const bool is_inside =
        steps[own->member].offset != interior.lead || steps.back().index == PathStep::kAnyIndex;
    return {OriginAt(types, steps, *own).Then(is_inside ? Origin::kAdvanced : 0)};
  }
  return OfObjectAt(value, instruction);
}

PointerSources SourceFinder::OfMerge(NodeId id) const {
  const Node& merge = values_[id];
  // Whatever led to code that seems unreached is no input.
  if (merge.operation == kNowhere &&
      flow_.blocks()[flow_.BlockOf(merge.instruction)].is_unreached) {
    return {kUnknownSource};
  }
  const TypeGraph& types = context_.types();
  const InstructionIndex after =
      std::min<size_t>(merge.instruction + (merge.operation != kNowhere ? 1 : 0),
                       context_.body.instructions.size() - 1);
  ObjectList objects = objects_.At({id}, after);
  objects.erase(std::ranges::remove_if(objects, std::not_fn(IsSound)).begin(), objects.end());
  TypeId wanted = TypeId::kVoid;
  for (const Object& object : objects) {
    if (object.view.offset == 0 && types[object.view.type].size > types[wanted].size)
      wanted = object.view.type;
  }

  uint8_t direction = 0;
  for (const MergeInput& input : values_.InputsOf(merge)) {
    if (input.closes_loop) direction |= DirectionOf(input.value.offset);
  }
  PointerSources sources;
  for (const MergeInput& input : values_.InputsOf(merge)) {
    if (input.value.node == id || input.value == Value{NodeId::kZero}) continue;
    // While the merge is still known to be in the input's record, its members are told apart later.
    const std::span<const MemberPath> paths = InteriorOf(input.value, input.from, wanted).paths;
    const bool is_kept = !paths.empty() && std::ranges::any_of(objects, [&](const Object& object) {
      return object.view.type == paths.front().steps.front().type && object.view.offset != 0;
    });
    const PointerSource source =
        is_kept ? OfObjectAt(input.value, input.from) : OfPointer(input.value, input.from, wanted);
    sources.push_back(Then(source, direction));
  }
  return sources;
}

// A pointer plus an index.
PointerSource SourceFinder::OfSum(const Node& sum) const {
  enum class Odds : uint8_t { kNumber, kUnknown, kUntypedPointer, kTypedPointer };
  const auto odds_of = [&](Value term, int32_t factor) {
    const Node& node = values_[term.node];
    if (factor != 1 || term.node == NodeId::kZero || node.kind == NodeKind::kNarrow ||
        node.kind == NodeKind::kProduct || node.number.strides.Gcd() > 1) {
      return Odds::kNumber;
    }
    Odds odds = Odds::kUnknown;
    views_.ForEach(term, [&](const View& view) {
      if (view.space == Space::kNumber) return;
      odds = std::max(odds, view.is_typed() ? Odds::kTypedPointer : Odds::kUntypedPointer);
    });
    return odds;
  };
  const Odds a = odds_of(sum.a, sum.a_factor);
  const Odds b = odds_of(sum.b, sum.b_factor);
  const int32_t least_factor = std::min(sum.a_factor, sum.b_factor);
  const bool is_difference =
      least_factor == -1 && odds_of(sum.a_factor < 0 ? sum.a : sum.b, 1) > Odds::kUnknown;
  if (a == b || is_difference) return kUnknownSource;
  // A spilled pointer that is stepped where it lies may have gone either way.
  const NodeId pointer = (a > b ? sum.a : sum.b).node;
  const bool is_stepped_in_place =
      sum.operation != kNowhere &&
      context_.body.operations[sum.operation].code == Opcode::kUpdate &&
      values_.operands[sum.operation].data.node == pointer;
  const bool may_go_back =
      is_stepped_in_place || CountsDownFromZero(values_, (a > b ? sum.b : sum.a).node);
  return {{.steps = DirectionOf(may_go_back ? -1 : least_factor)}, pointer};
}

}  // namespace typesight
