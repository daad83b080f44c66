#include "server/service/queries/reply_table.h"

#include "core/base/utf8.h"
#include "proto/answer_rows.h"

namespace typesight {
namespace {

// Addresses are looked up in runs that stay in the first-level cache.
constexpr size_t kLookupRun = 1024;

constexpr size_t kRowRun = 32;

// About as many distinct answers as a large profile has.
constexpr size_t kLikelyRows = 14'000;

// The position of `id`, which `add` gives it the first time. The empty id is at 0.
template <typename Id>
uint32_t PositionOf(absl::flat_hash_map<Id, uint32_t>& positions, const Id& id, const auto& add) {
  if (id == Id()) return 0;
  uint32_t& position = positions[id];
  if (position == 0) position = add();
  return position;
}

}  // namespace

void Tally::Add(const Answer& answer, uint64_t count) {
  Add(ToApi(answer.outcome), static_cast<v1::MemoryKind>(answer.kind),
      static_cast<v1::Evidence>(answer.evidence), count);
}

void Tally::Add(v1::Outcome outcome, v1::MemoryKind kind, v1::Evidence evidence, uint64_t count) {
  CheckSound(outcome <= v1::Outcome_MAX && kind <= v1::MemoryKind_MAX &&
             evidence <= v1::Evidence_MAX);
  outcomes_[outcome] += count;
  if (outcome != v1::OUTCOME_OK) return;
  kinds_[kind] += count;
  if (kind == v1::MEMORY_KIND_DATA) evidence_[evidence] += count;
}

void Tally::WriteTo(v1::Counts& counts) const {
  const auto write = [](const auto& numbers, auto& entries, auto label) {
    for (size_t value = 0; value < numbers.size(); ++value) {
      if (numbers[value] == 0) continue;
      auto& entry = *entries.Add();
      entry.set_count(numbers[value]);
      label(entry, value);
    }
  };
  write(outcomes_, *counts.mutable_outcomes(), [&](auto& entry, size_t value) {
    entry.set_outcome(static_cast<v1::Outcome>(value));
    counts.set_total(counts.total() + entry.count());
  });
  write(kinds_, *counts.mutable_kinds(),
        [](auto& entry, size_t value) { entry.set_kind(static_cast<v1::MemoryKind>(value)); });
  write(evidence_, *counts.mutable_evidence(),
        [](auto& entry, size_t value) { entry.set_evidence(static_cast<v1::Evidence>(value)); });
}

ReplyTable::ReplyTable(v1::AnswerTable& table) : table_(table) {
  table_.add_strings();
  table_.add_types();
  table_.add_lists();
}

ReplyTable::Positions& ReplyTable::PositionsFor(const LoadedIndex& binary, size_t addresses) {
  Positions& positions = positions_[&binary];
  positions.binary = &binary;
  positions.rows.reserve(std::min(addresses, kLikelyRows));
  return positions;
}

void ReplyTable::Resolve(const LoadedIndex& binary, std::span<const Address> addresses,
                         google::protobuf::RepeatedField<uint32_t>& rows) {
  Positions& positions = PositionsFor(binary, addresses.size());
  rows.Reserve(rows.size() + addresses.size());

  std::array<AnswerId, kLookupRun> ids;
  while (!addresses.empty()) {
    const std::span run = addresses.first(std::min(addresses.size(), ids.size()));
    addresses = addresses.subspan(run.size());
    binary.index().Resolve(run, std::span(ids).first(run.size()));
    const std::span run_rows(rows.AddNAlreadyReserved(run.size()), run.size());
    Number(positions, run, ids, run_rows);
    for (const uint32_t row : run_rows) ++uses_[row];
  }
  WriteNewRows(positions);
}

void ReplyTable::Number(Positions& positions, std::span<const Address> addresses,
                        std::span<const AnswerId> ids, std::span<uint32_t> rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    if (const auto datum = DatumInPlaceOf(ids[i], positions.binary->program(), addresses[i])) {
      rows[i] = DataRow(positions, *datum);
      continue;
    }
    const auto [entry, is_new] = positions.rows.try_emplace(ids[i], uses_.size());
    rows[i] = entry->second;
    if (!is_new) continue;
    uses_.push_back(0);
    unwritten_.push_back(ids[i]);
  }
}

// What a row needs lies all over the index. Fetching that for many together hides the wait for
// each.
void ReplyTable::WriteNewRows(Positions& positions) {
  const LoadedIndex& binary = *positions.binary;
  const AnswerTable& answers = binary.index().answers();
  Reserve(positions, unwritten_.size());
  std::array<Answer, kRowRun> fetched;
  for (std::span<const AnswerId> rest = unwritten_; !rest.empty();) {
    const std::span run = std::span(fetched).first(std::min(rest.size(), fetched.size()));
    std::ranges::transform(rest.first(run.size()), run.begin(),
                           [&](AnswerId id) { return answers[id]; });
    rest = rest.subspan(run.size());
    for (const Answer& answer : run) {
      __builtin_prefetch(&answers.strings.text[Raw(answer.member)]);
      __builtin_prefetch(&answers.strings.text[Raw(answer.variable)]);
      __builtin_prefetch(&answers[answer.lists]);
      binary.PrefetchFacts(answer.type);
      binary.PrefetchFacts(answer.member_type);
    }
    for (const Answer& answer : run) AddRow(positions, answer);
  }
  unwritten_.clear();
}

void ReplyTable::Reserve(Positions& positions, size_t rows) {
  positions.strings.reserve(rows);
  positions.types.reserve(rows / 4);
  positions.type_names.reserve(rows / 4);
  ReserveRows(table_.outcome_size() + static_cast<int>(rows), table_);
}

uint32_t ReplyTable::DataRow(Positions& positions, const Datum& datum) {
  const auto [known, is_new] = positions.data.try_emplace(datum, uses_.size());
  if (is_new) {
    WriteNewRows(positions);
    uses_.push_back(0);
    AddDataRow(positions, datum);
  }
  return known->second;
}

void ReplyTable::Resolve(const Locator& locator, std::span<const uint64_t> given,
                         google::protobuf::RepeatedField<uint32_t>& rows) {
  if (locator.is_plain()) return Resolve(locator.binary(), given, rows);
  std::vector<v1::Outcome> outcomes;
  std::vector<Locator::Place> located;
  outcomes.reserve(given.size());
  located.reserve(given.size());
  for (const uint64_t address : given) {
    const Locator::Place place = locator.Locate(address);
    outcomes.push_back(place.outcome);
    if (place.outcome == v1::OUTCOME_OK) located.push_back(place);
  }
  std::vector<Address> addresses;
  std::vector<AnswerId> ids;
  locator.Resolve(located, addresses, ids);
  Positions& positions = PositionsFor(locator.binary(), located.size());
  std::vector<uint32_t> located_rows(located.size());
  Number(positions, addresses, ids, located_rows);
  WriteNewRows(positions);
  for (const uint32_t row : located_rows) ++uses_[row];
  for (int next = 0; const v1::Outcome outcome : outcomes) {
    if (outcome == v1::OUTCOME_OK) {
      rows.Add(located_rows[next++]);
    } else {
      Refuse(outcome, 1, rows);
    }
  }
}

void ReplyTable::Refuse(v1::Outcome outcome, size_t count,
                        google::protobuf::RepeatedField<uint32_t>& rows) {
  const auto [entry, is_new] = refusals_.try_emplace(outcome, uses_.size());
  const uint32_t row = entry->second;
  if (is_new) {
    uses_.push_back(0);
    Positions none;
    AddRow(none, Answer());
    table_.set_outcome(row, outcome);
  }
  uses_[row] += count;
  rows.Resize(rows.size() + count, row);
}

void ReplyTable::WriteCounts(v1::Counts& counts) const {
  Tally tally;
  for (int row = 0; row < table_.outcome_size(); ++row) {
    tally.Add(table_.outcome(row), table_.kind(row), table_.evidence(row), uses_[row]);
  }
  tally.WriteTo(counts);
}

void ReplyTable::AddRow(Positions& positions, const Answer& answer) {
  table_.add_outcome(ToApi(answer.outcome));
  table_.add_kind(static_cast<v1::MemoryKind>(answer.kind));
  table_.add_evidence(static_cast<v1::Evidence>(answer.evidence));
  table_.add_access(static_cast<v1::Access>(answer.access));
  table_.add_width(answer.width);
  table_.add_offset(answer.offset);
  table_.add_type(AddType(positions, answer.type));
  table_.add_member(AddString(positions, answer.member));
  table_.add_member_type(AddTypeName(positions, answer.member_type));
  table_.add_variable(AddString(positions, answer.variable));
  const AnswerLists lists = answer.lists == AnswerListsId::kEmpty
                                ? AnswerLists()
                                : positions.binary->index().answers()[answer.lists];
  table_.add_members(AddMembers(positions, lists));
  table_.add_alternatives(AddList(positions, lists.alternatives));
  table_.add_candidates(AddList(positions, lists.candidates));
}

void ReplyTable::AddDataRow(Positions& positions, const Datum& datum) {
  const int row = table_.outcome_size();
  AddRow(positions, Answer{.offset = datum.offset,
                           .type = datum.type,
                           .kind = MemoryKind::kData,
                           .evidence = Evidence::kVariable});
  const v1::Answer answer = DatumAnswer(*positions.binary, datum);
  table_.set_variable(row, AddText(answer.variable()));
  table_.set_member(row, AddText(answer.member()));
  table_.set_member_type(row, AddText(answer.member_type()));
  if (answer.alternatives().empty()) return;
  table_.set_alternatives(row, table_.lists_size());
  v1::AnswerTable::StringList& list = *table_.add_lists();
  for (const std::string& member : answer.alternatives()) list.add_strings(AddText(member));
}

uint32_t ReplyTable::AddText(const std::string& text) {
  return PositionOf(texts_, text, [&] {
    table_.add_strings(text);
    return table_.strings_size() - 1;
  });
}

uint32_t ReplyTable::AddString(Positions& positions, StringId id) {
  return PositionOf(positions.strings, id, [&] {
    table_.add_strings(Utf8Text(positions.binary->index().answers().strings[id]));
    return table_.strings_size() - 1;
  });
}

uint32_t ReplyTable::AddType(Positions& positions, TypeId id) {
  return PositionOf(positions.types, id, [&] {
    Summarize(*positions.binary, id, *table_.add_types());
    return table_.types_size() - 1;
  });
}

uint32_t ReplyTable::AddTypeName(Positions& positions, TypeId id) {
  return PositionOf(positions.type_names, id, [&] {
    table_.add_strings(positions.binary->FactsOf(id).name);
    return table_.strings_size() - 1;
  });
}

v1::AnswerTable::StringList& ReplyTable::NewList(Positions& positions, ListId id) {
  v1::AnswerTable::StringList& list = *table_.add_lists();
  for (const StringId item : positions.binary->index().answers()[id]) {
    list.add_strings(AddString(positions, item));
  }
  return list;
}

uint32_t ReplyTable::AddList(Positions& positions, ListId id) {
  return PositionOf(positions.lists, id, [&] {
    NewList(positions, id);
    return table_.lists_size() - 1;
  });
}

uint32_t ReplyTable::AddMembers(Positions& positions, const AnswerLists& lists) {
  return PositionOf(positions.members, {lists.members, lists.first_part}, [&] {
    v1::AnswerTable::StringList& list = NewList(positions, lists.members);
    for (const MemberPart& part : positions.binary->index().answers().PartsOf(lists)) {
      list.add_distances(part.distance);
      list.add_widths(part.width);
      list.add_member_types(AddTypeName(positions, part.type));
    }
    return table_.lists_size() - 1;
  });
}

}  // namespace typesight
