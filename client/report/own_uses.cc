#include "client/report/own_uses.h"

#include "absl/container/inlined_vector.h"
#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

using AnswerList = absl::InlinedVector<const v1::Answer*, 2>;

v1::Answer AnswerOf(const v1::Holding::Holder& holder, const v1::Answer& raw) {
  v1::Answer answer;
  answer.set_outcome(raw.outcome());
  answer.set_kind(raw.kind());
  answer.set_evidence(raw.evidence());
  answer.set_access(raw.access());
  *answer.mutable_type() = holder.type();
  if (HasOnlyType(raw)) {
    *answer.mutable_alternatives() = raw.alternatives();
    return answer;
  }
  answer.set_offset(holder.offset());
  answer.set_width(std::min<uint64_t>(holder.size(), UINT32_MAX));
  answer.set_member(holder.member());
  answer.set_member_type(holder.member_type());
  return answer;
}

AnswerList AnswersOfHolders(const v1::Answer& raw, NameFilter& types,
                            std::deque<v1::Answer>& storage) {
  AnswerList answers;
  if (!HasType(raw)) return answers;
  bool has_raw_type = false;
  for (const v1::Holding::Holder& holder : raw.holding().holders()) {
    has_raw_type |= KeyOf(holder.type()) == KeyOf(raw.type());
    if (types.Wants(holder.type().name()))
      answers.push_back(&storage.emplace_back(AnswerOf(holder, raw)));
  }
  if (!has_raw_type && !types.wants_all() && types.Wants(raw.type().name()))
    answers.push_back(&raw);
  return answers;
}

}  // namespace

void MoveToOwnLines(std::span<Use> uses) {
  for (Use& use : uses) {
    if (use.own == SourceLine()) continue;
    use.file = use.own.file;
    use.line = use.own.line;
    use.inlined = use.own.function;
  }
}

void MoveToOwnFunctions(std::span<Use> uses) {
  for (Use& use : uses) {
    if (use.is_in_library) use.function = use.own.function.empty() ? "(library)" : use.own.function;
  }
}

std::vector<Use> UsesOfHolders(std::span<const Use> uses, NameFilter& types,
                               std::deque<v1::Answer>& storage) {
  std::vector<Use> held;
  absl::flat_hash_map<const v1::Answer*, AnswerList> by_raw;
  for (const Use& use : uses) {
    const auto [entry, is_new] = by_raw.try_emplace(use.answer);
    if (is_new) entry->second = AnswersOfHolders(*use.answer, types, storage);
    for (const v1::Answer* answer : entry->second) held.emplace_back(use).answer = answer;
  }
  return held;
}

}  // namespace typesight
