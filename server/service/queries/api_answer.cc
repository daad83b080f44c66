#include "server/service/queries/api_answer.h"

#include "core/base/utf8.h"

namespace typesight {

// The API's enums have the order of the core's, but for the last outcome.
static_assert(Raw(Outcome::kUnsupportedArchitecture) + 1 == v1::OUTCOME_UNSUPPORTED_ARCHITECTURE);
static_assert(Raw(MemoryKind::kVtable) == int{v1::MemoryKind_MAX});
static_assert(Raw(Evidence::kGuessed) == int{v1::Evidence_MAX});
static_assert(Raw(AccessMode::kBoth) == int{v1::Access_MAX});

v1::Outcome ToApi(Outcome outcome) {
  return outcome == Outcome::kUnsupportedLanguage ? v1::OUTCOME_UNSUPPORTED_LANGUAGE
                                                  : static_cast<v1::Outcome>(Raw(outcome) + 1);
}

v1::Answer ToApi(const LoadedIndex& binary, AnswerId id) {
  const AnswerTable& answers = binary.index().answers();
  const Answer& from = answers[id];
  v1::Answer to;
  to.set_outcome(ToApi(from.outcome));
  to.set_kind(static_cast<v1::MemoryKind>(from.kind));
  to.set_evidence(static_cast<v1::Evidence>(from.evidence));
  to.set_access(static_cast<v1::Access>(from.access));
  to.set_width(from.width);
  to.set_offset(from.offset);
  if (from.type != TypeId::kVoid) Summarize(binary, from.type, *to.mutable_type());
  if (from.member_type != TypeId::kVoid) to.set_member_type(binary.FactsOf(from.member_type).name);
  to.set_member(Utf8Text(answers.strings[from.member]));
  to.set_variable(Utf8Text(answers.strings[from.variable]));
  const auto copy = [&](ListId list, auto& texts) {
    for (const StringId item : answers[list]) texts.Add(Utf8Text(answers.strings[item]));
  };
  const AnswerLists& lists = answers[from.lists];
  copy(lists.members, *to.mutable_members());
  for (const MemberPart& from_part : answers.PartsOf(lists)) {
    v1::Answer::Part& part = *to.add_parts();
    part.set_distance(from_part.distance);
    part.set_width(from_part.width);
    part.set_member_type(binary.FactsOf(from_part.type).name);
  }
  copy(lists.alternatives, *to.mutable_alternatives());
  copy(lists.candidates, *to.mutable_candidates());
  return to;
}

v1::Answer Refusal(v1::Outcome outcome) {
  v1::Answer answer;
  answer.set_outcome(outcome);
  return answer;
}

void Summarize(const LoadedIndex& binary, TypeId type, v1::TypeSummary& summary) {
  const LoadedIndex::TypeFacts& facts = binary.FactsOf(type);
  summary.set_name(facts.name);
  summary.set_size(facts.size);
  summary.set_layout_hash(facts.layout_hash);
}

}  // namespace typesight
