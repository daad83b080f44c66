#include "server/service/queries/holdings.h"

#include <algorithm>

#include "core/base/utf8.h"
#include "core/flow/languages/language.h"
#include "core/flow/owners/own_members.h"
#include "server/service/queries/api_answer.h"

namespace typesight {
namespace {

using Steps = std::span<const PathStep>;

// An access to a larger array is taken to touch one element, and not all of its cache lines.
constexpr uint64_t kLargestWholeArray = 64;

// The index keeps a path as text, so its steps are found again: those of the arm that spells it.
// There are none for a path that goes on into raw storage.
std::optional<MemberPath> PathSpelled(const TypeGraph& types, TypeId root, uint64_t offset,
                                      std::string_view text) {
  for (MemberPath& path : MembersAt(types, {.root = root,
                                            .width = 8,
                                            .offset = static_cast<int64_t>(offset),
                                            .is_complete = true})) {
    size_t bracket = 0;
    for (PathStep& step : std::span(path.steps).subspan(1)) {
      if (step.member != nullptr) continue;
      bracket = std::min(text.find('[', bracket), text.size()) + 1;
      if (bracket < text.size() && text[bracket] == ']') step.index = PathStep::kAnyIndex;
    }
    if (path.Text(types) == text) return std::move(path);
  }
  return std::nullopt;
}

// The path ends at the first object of a library, and all elements of an array are one member.
void DescribeMember(const LoadedIndex& binary, Steps steps, v1::Holding::Holder& holder) {
  const TypeGraph& types = binary.program().types;
  const auto library = std::ranges::find_if(
      steps, [&](const PathStep& step) { return types[step.type].is_from_library(); });
  MemberPath own{.steps = {steps.begin(), library + (library != steps.end() ? 1 : 0)}};
  holder.set_member_type(binary.FactsOf(own.leaf().spelled).name);
  // An unknown index counts as 0, so the two are at one offset, and are one member.
  for (PathStep& step : own.steps) {
    if (step.index == 0 && step.member == nullptr) step.index = PathStep::kAnyIndex;
  }
  const PathStep* whole = &own.leaf();
  if (whole->member == nullptr) {
    own.steps.back().index = PathStep::kAnyIndex;
    --whole;
  }
  const std::string member = own.Text(types);
  holder.set_member(member.empty() ? "(base)" : Utf8Text(member));
  holder.set_offset(steps.front().offset - whole->offset);
  const Member* bits = whole->member;
  const uint64_t size = types[whole->type].size;
  if (bits != nullptr && bits->bit_size != 0) {
    holder.set_size((bits->first_bit + bits->bit_size + 7) / 8);
  } else {
    holder.set_size(size != 0 && size <= kLargestWholeArray ? size : types[own.leaf().type].size);
  }
}

// Returns whether the path passes an object of a library.
bool AddHolders(const LoadedIndex& binary, const Answer& answer, StringId member, MemberPart part,
                uint32_t position, v1::Holding& holding) {
  const TypeGraph& types = binary.program().types;
  const auto is_from_library = [&](TypeId type) { return types[type].is_from_library(); };
  const auto add = [&](TypeId type) -> v1::Holding::Holder& {
    v1::Holding::Holder& holder = *holding.add_holders();
    Summarize(binary, type, *holder.mutable_type());
    holder.set_part(position);
    return holder;
  };
  const std::string_view text = binary.index().answers().strings[member];
  const uint64_t offset = answer.offset + part.distance;
  const std::optional<MemberPath> path = PathSpelled(types, answer.type, offset, text);
  if (!path) {
    if (types[answer.type].is_scalar() || is_from_library(answer.type))
      return is_from_library(answer.type);
    v1::Holding::Holder& holder = add(answer.type);
    holder.set_member(Utf8Text(text));
    holder.set_member_type(binary.FactsOf(part.type).name);
    holder.set_offset(offset);
    holder.set_size(types.SizeOf(part.type));
    return false;
  }
  for (size_t at = 0; at + 1 < path->steps.size(); ++at) {
    const TypeId type = path->steps[at].type;
    if (types[type].is_record() && !is_from_library(type) &&
        (at == 0 || IsNamedRecord(types, type))) {
      DescribeMember(binary, Steps(path->steps).subspan(at), add(type));
    }
  }
  return std::ranges::any_of(path->steps, is_from_library, &PathStep::type);
}

// The name that tells a container's part: for a pointer, that of what it really points to.
std::string_view TellingName(const TypeGraph& types, TypeId id) {
  return types.NameOf(types[id].is_pointer() ? types.Stripped(types[id].target) : types[id]);
}

}  // namespace

v1::Holding HoldingOf(const LoadedIndex& binary, AnswerId id) {
  const AnswerTable& answers = binary.index().answers();
  const Answer& answer = answers[id];
  v1::Holding holding;
  if (answer.kind != MemoryKind::kData) return holding;
  const bool has_library =
      AddHolders(binary, answer, answer.member, {answer.member_type}, 0, holding);
  const AnswerLists& lists = answers[answer.lists];
  for (uint32_t part = 1; part < answers[lists.members].size(); ++part) {
    AddHolders(binary, answer, answers[lists.members][part], answers.PartsOf(lists)[part], part,
               holding);
  }
  const std::string_view word = PartOfContainer(TellingName(binary.program().types, answer.type),
                                                answers.strings[answer.member]);
  if (has_library || holding.holders().empty()) {
    holding.set_container_part(std::string(word.empty() && has_library ? "bookkeeping" : word));
  }
  return holding;
}

}  // namespace typesight
