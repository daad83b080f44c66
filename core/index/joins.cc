// The answers for samples that skidded to where several paths join.
#include <algorithm>

#include "core/index/answer_table_builder.h"
#include "core/index/samples.h"

namespace typesight {

// The members that an answer leaves open, or else its one.
void AnswerPool::AppendMembers(const Answer& answer, std::vector<std::string>& texts) const {
  const ListId alternatives = answer_lists_[Raw(answer.lists)].alternatives;
  const auto append = [&](std::string_view text) {
    if (!text.empty() && std::ranges::count(texts, text) == 0) texts.emplace_back(text);
  };
  append(strings_[answer.member]);
  for (const StringId item : ItemsOf(alternatives)) append(strings_[item]);
}

AnswerId AnswerPool::Join(AnswerId first, AnswerId second) {
  if (first == second) return first;
  Answer a = answers_[Raw(first)];
  Answer b = answers_[Raw(second)];
  if (a.outcome != b.outcome || a.kind != b.kind || a.type != b.type) {
    return BareAnswer(Outcome::kAmbiguous);
  }
  // Both touch what the narrower one does.
  if (b.width < a.width) std::swap(a, b);
  Answer joined = a;
  joined.evidence = std::max(a.evidence, b.evidence);
  if (a.access != b.access) joined.access = AccessMode::kNone;
  if (a.variable != b.variable) joined.variable = StringId::kEmpty;
  if (a.outcome != Outcome::kOk) joined.lists = AnswerListsId::kEmpty;
  if (a.member == b.member && (a.member != StringId::kEmpty || a.lists == b.lists)) {
    joined.offset = std::min(a.offset, b.offset);
    return Intern(joined);
  }

  // They agree only on the type. That is told by alternatives without a member.
  constexpr size_t kMostAlternatives = 16;
  std::vector<std::string> members;
  AppendMembers(answers_[Raw(first)], members);
  AppendMembers(answers_[Raw(second)], members);
  members.resize(std::min(members.size(), kMostAlternatives));
  joined.offset = 0;
  joined.width = 0;
  joined.member = StringId::kEmpty;
  joined.member_type = TypeId::kVoid;
  joined.lists = InternLists({.alternatives = InternList(members)});
  return Intern(joined);
}

std::vector<JoinAnswer> AnswerTableBuilder::AnswerJoins(const AnswerTable& table) {
  std::ranges::stable_sort(predecessors_, {}, &Predecessor::join);
  std::vector<JoinAnswer> joins;
  for (const Predecessor& predecessor : predecessors_) {
    const std::optional<Address> blamed = BlameFor(table, predecessor);
    const AnswerId answer =
        blamed ? table.FindSampled(*blamed) : BareAnswer(Outcome::kNoMemoryOperand);
    if (joins.empty() || joins.back().address != predecessor.join) {
      joins.push_back({predecessor.join, answer});
    } else {
      joins.back().answer = pool_.Join(joins.back().answer, answer);
    }
  }
  return joins;
}

}  // namespace typesight
