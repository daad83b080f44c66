#include "core/flow/views/objects.h"

namespace typesight {
namespace {

// Bounds each thread's memory. Neighbouring functions use the same types, so little is lost.
constexpr size_t kMaxRememberedProbes = 50'000;

}  // namespace

void Objects::Trim() {
  if (paths_.size() <= kMaxRememberedProbes) return;
  paths_.clear();
  payload_paths_.clear();
}

std::span<const MemberPath> Objects::PathsInto(const MemberPath& storage,
                                               std::span<const MemberPath> payload) {
  std::vector<MemberPath>& paths = payload_paths_[{&storage, payload.data()}];
  for (const MemberPath& arm : payload.subspan(paths.size())) {
    paths.push_back(WithPayload(storage, arm));
  }
  return paths;
}

bool Objects::IsOutside(const View& view) const {
  const Type& type = context_.types()[view.type];
  if (view.space != Space::kObject || !view.strides.empty() || type.size == 0 ||
      type.kind == TypeKind::kArray) {
    return false;
  }
  return view.offset < 0 ||
         (std::cmp_greater_equal(view.offset, type.size) && (type.flags & Type::kOpenEnded) == 0);
}

std::span<const MemberPath> Objects::PathsAt(const Probe& probe) {
  if (IsOutside({.offset = probe.offset, .type = probe.root, .strides = probe.strides})) return {};
  const auto [entry, is_new] = paths_.try_emplace(probe);
  if (is_new) entry->second = MembersAt(context_.types(), probe);
  return entry->second;
}

bool Objects::IsPartOf(const View& inner, const View& outer, bool may_be_element) {
  const TypeGraph& types = context_.types();
  const int64_t offset = outer.ShiftedBack(inner.offset).offset;
  const uint64_t size = types[inner.type].size;
  if (size > types[outer.type].size && (types[outer.type].flags & Type::kOpenEnded) == 0) {
    return false;
  }
  return std::ranges::any_of(
      PathsAt({outer.type, 1, offset, outer.strides, /*is_vptr=*/false, outer.is_single}),
      [&](const MemberPath& path) {
        const auto step = std::ranges::find_if(path.steps, [&](const PathStep& some) {
          return some.type == inner.type && some.offset == 0;
        });
        if (step == path.steps.end()) return false;
        return may_be_element || step->member != nullptr ||
               (step != path.steps.begin() && types[step[-1].type].size <= size);
      });
}

Address Objects::StaticAddressOf(const View& view) const {
  const ImageTraits& traits = context_.image().traits();
  if (view.space != Space::kThread) return view.offset;
  if (traits.is_executable == 0) return 0;
  return kThreadLocalBase + view.offset -
         context_.abi.tls_block_offset(traits.tls_size, traits.tls_alignment);
}

void Objects::Find(const View& view, InstructionIndex instruction, ObjectList& objects) const {
  if (view.space == Space::kObject) {
    return Add({view, views_.SupportAt(view, instruction)}, objects);
  }
  if (view.space == Space::kVtable || view.space >= Space::kBaseOffset) return;
  const size_t before = objects.size();
  FindAt(view, 0, instruction, objects);
  if (view.strides.empty()) return;

  // The constant part may lie outside its array, in a neighbour: see kMaxIndexBias.
  const auto is_walked = [&](const Object& object) {
    const uint64_t size = context_.types()[object.view.type].size;
    return object.element >= 0 ? size != 0 && view.strides.major % size == 0
                               : size > view.strides.major;
  };
  const auto* const found = std::find_if(objects.begin() + before, objects.end(), is_walked);
  const bool is_found = found != objects.end();
  const bool descends = view.strides.descends != 0;
  if (is_found && (descends || found->global == nullptr)) return;
  const int64_t reach = descends   ? 1
                        : is_found ? std::min<int64_t>(found->element, kMaxIndexBias)
                                   : kMaxIndexBias;
  for (int64_t bias = 1; bias <= reach; ++bias) {
    ObjectList next;
    FindAt(view, (descends ? -bias : bias) * view.strides.major, instruction, next);
    if (std::ranges::none_of(next, [&](const Object& object) {
          return is_walked(object) && (descends || object.element <= 0);
        })) {
      continue;
    }
    if (!is_found) objects.resize(before);  // Otherwise nothing decides between the two.
    objects.insert(objects.end(), next.begin(), next.end());
    return;
  }
}

ObjectList Objects::At(Value value, InstructionIndex instruction) const {
  ObjectList objects;
  views_.ForEach(value, [&](const View& view) { Find(view, instruction, objects); });
  return objects;
}

void Objects::FindAt(const View& view, int64_t bias, InstructionIndex instruction,
                     ObjectList& objects) const {
  const int64_t place = view.space == Space::kFrame
                            ? view.Shifted(bias).offset
                            : static_cast<int64_t>(StaticAddressOf(view) + bias);
  const auto inside = [&](View object) {
    object.strides = view.strides;
    object.is_disputed = view.is_disputed;
    return object.Shifted(place);
  };
  if (view.space != Space::kFrame) {
    if (const Global* global = context_.debug().GlobalAt(place)) {
      const View whole = {.offset = static_cast<int64_t>(global->piece_offset - global->address),
                          .type = views_.Complete(context_.types().Canonical(global->type)),
                          .is_single = true};
      Add({.view = inside(whole), .support = {Dominance::kLive, Rule::kVariable}, .global = global},
          objects);
    }
  }
  for (const PlacedObject& placed : views_.PlacedIn(view.space)) {
    if (place < placed.begin || place >= placed.end) continue;
    Support support = views_.SupportAt(placed.view, instruction);
    // The entry that places a variable in a slot starts after the store that puts it there.
    if (support.dominance != Dominance::kLive &&
        instruction + 1 < context_.body.instructions.size()) {
      const Support next = views_.SupportAt(placed.view, instruction + 1);
      if (next.dominance == Dominance::kLive) support = next;
    }
    if (placed.is_transient && support.dominance != Dominance::kLive) continue;
    Add({.view = inside(placed.view),
         .support = support,
         .is_in_frame = view.space == Space::kFrame},
        objects);
  }
}

// An array stands for its element. A global may be longer than its type, by its initialiser.
void Objects::Add(Object object, ObjectList& objects) const {
  View& view = object.view;
  if (context_.types()[view.type].kind == TypeKind::kArray) {
    const TypeGraph::Element element =
        context_.types().ElementAt(view.type, view.offset, object.global != nullptr);
    view.type = views_.Complete(element.type);
    view.offset = element.offset;
    view.is_single = false;
    object.element = element.index;
  }
  objects.push_back(object);
}

}  // namespace typesight
