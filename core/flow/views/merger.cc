#include "core/flow/views/merger.h"

#include <algorithm>

namespace typesight {
namespace {

// The meet of two inputs is quadratic in their views.
constexpr ViewLimit kOptions = {.repeats = 16, .all = 128};

// The view as it holds from here on, whatever the place where it was learnt.
View Settled(View view, const Support& support) {
  view.anchor = kNowhere;
  view.dominance = std::max(support.dominance, Dominance::kDominates);
  view.rule = std::max(support.rule, Rule::kTracked);
  return view;
}

}  // namespace

ViewList Merger::Merge(NodeId id, bool is_optimistic) {
  phi_ = id;
  const Node& node = values_[id];
  const TypeGraph& types = context_.types();
  const auto is_structured = [&](const View& view) {
    return view.space != Space::kObject || !types[view.type].is_scalar();
  };
  Options merged;
  Strides steps;
  bool has_unknown_input = false;
  bool is_disputed = false;
  for (const MergeInput& input : values_.InputsOf(node)) {
    if (input.value.node == id) steps = steps.With(input.value.offset);
    if (input.value.node == id || input.value.node == NodeId::kZero ||
        (input.closes_loop && is_optimistic)) {
      continue;
    }
    Options options = OptionsOf(input);
    if (options.empty() || merged.empty()) {
      has_unknown_input |= options.empty();
      if (merged.empty()) merged = std::move(options);
      continue;
    }
    Options common = Intersect(merged, options, input.closes_loop);
    if (common.size() < merged.size()) {
      AddInnerObjects(merged, node.instruction);
      AddInnerObjects(options, input.from);
      common = Intersect(merged, options, input.closes_loop);
    }
    if (!common.empty()) {
      merged = std::move(common);
    } else if (std::ranges::any_of(merged, is_structured) !=
               std::ranges::any_of(options, is_structured)) {
      has_unknown_input = true;  // A `char *` says little against a struct.
      if (std::ranges::any_of(options, is_structured)) merged = std::move(options);
    } else {
      is_disputed = true;
      for (const View& view : options) AddOption(view, merged);
    }
  }

  // A variable has one type on all paths, but nothing says that it has the same surroundings.
  if (has_unknown_input && !is_disputed) AddInnerObjects(merged, node.instruction);
  ViewList views;
  for (View view : merged) {
    if (has_unknown_input && !is_disputed) {
      const auto size = static_cast<int64_t>(types[view.type].size);
      const bool is_whole = view.offset == 0 ||
                            (!view.strides.empty() && size != 0 && view.strides.Gcd() % size == 0);
      if (view.space > Space::kVtable || !is_whole) continue;
      view.is_single = false;
      view.dominance = Dominance::kOtherBranch;
      view.rule = std::max(view.rule, Rule::kOneInput);
    }
    view.strides = view.strides.With(steps);
    view.is_disputed |= is_disputed;
    views.push_back(view);
  }
  return views;
}

void Merger::AddOption(const View& view, Options& options) {
  auto* const same =
      std::ranges::find_if(options, [&](const View& other) { return view.SameObject(other); });
  const auto weakness = [](const View& some) {
    return std::tuple(bool{some.is_disputed}, bool{some.needs_precedent}, some.dominance,
                      EvidenceOf(some.rule));
  };
  if (same == options.end()) {
    const ViewLimit::Verdict verdict = kOptions.Judge(context_.types(), view, options);
    if (verdict == ViewLimit::Verdict::kCapped) views_.MarkCapped(phi_);
    if (verdict == ViewLimit::Verdict::kAdmitted) options.push_back(view);
  } else if (weakness(view) < weakness(*same)) {
    *same = view;
  }
}

Merger::Options Merger::OptionsOf(const MergeInput& input) {
  Options options;
  views_.ForEach(input.value, [&](const View& view) {
    if (view.is_typed() && !view.is_disputed) {
      AddOption(Settled(view, views_.SupportAt(view, input.from)), options);
    }
  });
  return options;
}

// `&a->list` and `&b->list` have nothing in common but the list.
void Merger::AddInnerObjects(Options& options, InstructionIndex instruction) {
  ObjectList objects;
  for (const View& view : options) objects_.Find(view, instruction, objects);
  for (const Object& object : objects) {
    const View whole = Settled(object.view, object.support);
    if (!whole.is_typed()) continue;
    AddOption(whole, options);
    for (const MemberPath& path : objects_.PathsAt({whole.type, 1, whole.offset, whole.strides})) {
      for (size_t i = 1; i < path.steps.size(); ++i) {
        const PathStep& step = path.steps[i];
        if (step.offset != 0 || context_.types()[step.type].kind == TypeKind::kArray) continue;
        AddOption({.type = step.type,
                   .dominance = whole.dominance,
                   .rule = whole.rule,
                   .needs_precedent = whole.needs_precedent},
                  options);
      }
    }
  }
}

Merger::Options Merger::Intersect(const Options& left, const Options& right, bool closes_loop) {
  Options common;
  for (const View& a : left) {
    for (const View& b : right) {
      if (a.type != b.type || a.space != b.space) continue;
      const int64_t distance = b.ShiftedBack(a.offset).offset;
      const Strides strides = a.strides.With(b.strides);
      const auto size = static_cast<int64_t>(context_.types()[a.type].size);
      const bool is_known_step =
          distance == 0 || (!strides.empty() && distance % strides.Gcd() == 0);
      // Two places in one object are no sign of an array, unless a loop steps from one to the
      // other.
      const auto is_same_place = [&](const View& other) {
        return other.type == a.type && other.space == a.space && other.offset == a.offset;
      };
      const bool is_new_step = (closes_loop && std::ranges::none_of(right, is_same_place)) ||
                               (a.space == Space::kObject && size != 0 && distance % size == 0);
      if (!is_known_step && !is_new_step) continue;
      View view = a;
      view.strides = is_known_step ? strides : strides.With(distance);
      if (!closes_loop) view.offset = std::min(a.offset, b.offset);
      view.is_single = a.is_single && b.is_single;
      view.needs_precedent = a.needs_precedent && b.needs_precedent;
      view.dominance = closes_loop ? a.dominance : std::max(a.dominance, b.dominance);
      view.rule = closes_loop ? a.rule : std::max(a.rule, b.rule);
      AddOption(view, common);
    }
  }
  return common;
}

}  // namespace typesight
