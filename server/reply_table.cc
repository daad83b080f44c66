#include "server/reply_table.h"

#include "proto/answer_rows.h"
#include "server/data_answers.h"
#include "server/text.h"

namespace typesight {
namespace {

// The API's enums have the order of the core's.
static_assert(Raw(Outcome::kUnsupportedArchitecture) + 1 == v1::OUTCOME_UNSUPPORTED_ARCHITECTURE);
static_assert(Raw(MemoryKind::kVtable) == int{v1::MemoryKind_MAX});
static_assert(Raw(Evidence::kInferred) == int{v1::Evidence_MAX});
static_assert(Raw(AccessMode::kBoth) == int{v1::Access_MAX});

// Addresses are looked up in runs that stay in the first-level cache.
constexpr size_t kLookupRun = 1024;

// About as many distinct answers as a large profile has.
constexpr size_t kLikelyRows = 14'000;

// The position of `id`, which `add` gives it the first time. The empty id is at 0.
template <typename Id, typename Add>
uint32_t PositionOf(absl::flat_hash_map<Id, uint32_t>& positions, Id id, Add add) {
  if (id == Id()) return 0;
  uint32_t& position = positions[id];
  if (position == 0) position = add();
  return position;
}

}  // namespace

v1::Outcome ToApi(Outcome outcome) { return static_cast<v1::Outcome>(Raw(outcome) + 1); }

void Summarize(const LoadedIndex& binary, TypeId type, v1::TypeSummary& summary) {
  const LoadedIndex::TypeFacts& facts = binary.FactsOf(type);
  summary.set_name(facts.name);
  summary.set_size(facts.size);
  summary.set_layout_hash(facts.layout_hash);
}

void Tally::Add(const Answer& answer, uint64_t count) {
  Add(ToApi(answer.outcome), count);
  if (answer.outcome != Outcome::kOk) return;
  kinds_[Raw(answer.kind)] += count;
  if (answer.kind == MemoryKind::kData) evidence_[Raw(answer.evidence)] += count;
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

void ReplyTable::Resolve(const LoadedIndex& binary, std::span<const Address> addresses,
                         google::protobuf::RepeatedField<uint32_t>& rows) {
  Positions& positions = positions_[&binary];
  positions.binary = &binary;
  const AnswerTable& answers = binary.index().answers();
  rows.Reserve(rows.size() + addresses.size());

  positions.rows.reserve(std::min(addresses.size(), kLikelyRows));

  std::array<AnswerId, kLookupRun> ids;
  while (!addresses.empty()) {
    const std::span run = addresses.first(std::min(addresses.size(), ids.size()));
    binary.index().Resolve(run, std::span(ids).first(run.size()));
    addresses = addresses.subspan(run.size());
    for (size_t i = 0; i < run.size(); ++i) {
      std::optional<uint32_t> row;
      if (ids[i] == BareAnswer(Outcome::kNoCode)) row = DataRow(positions, run[i]);
      if (!row) {
        const auto [entry, is_new] = positions.rows.try_emplace(ids[i], rows_.size());
        if (is_new) rows_.push_back({.answer = &answers[ids[i]]});
        row = entry->second;
      }
      ++rows_[*row].uses;
      rows.AddAlreadyReserved(*row);
    }
  }
  WriteRows(positions);
}

// Answers lie all over the index, and fetching many together hides the wait for each.
void ReplyTable::WriteRows(Positions& positions) {
  constexpr size_t kAhead = 12;
  const std::span<const Row> rows = std::span(rows_).subspan(table_.outcome_size());
  const char* text = positions.binary->index().answers().strings.text.data();
  positions.strings.reserve(rows.size());
  positions.types.reserve(rows.size() / 4);
  positions.type_names.reserve(rows.size() / 4);
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i + 2 * kAhead < rows.size()) {
      __builtin_prefetch(rows[i + 2 * kAhead].answer);
      __builtin_prefetch(text + Raw(rows[i + kAhead].answer->member));
      __builtin_prefetch(text + Raw(rows[i + kAhead].answer->variable));
    }
    AddRow(positions, *rows[i].answer);
  }
}

std::optional<uint32_t> ReplyTable::DataRow(Positions& positions, Address address) {
  static constexpr Answer kDatum = {.kind = MemoryKind::kData, .evidence = Evidence::kVariable};
  const auto [known, is_new] = positions.data.try_emplace(address);
  if (!is_new) return known->second;
  const std::optional<v1::Answer> answer = DataAnswer(*positions.binary, address);
  if (!answer || !answer->has_type()) return std::nullopt;
  WriteRows(positions);
  rows_.push_back({.answer = &kDatum});
  AppendAnswer(*answer, table_);
  return known->second = rows_.size() - 1;
}

void ReplyTable::Resolve(const Locator& locator, std::span<const uint64_t> given,
                         google::protobuf::RepeatedField<uint32_t>& rows) {
  if (locator.is_plain()) return Resolve(locator.binary(), given, rows);
  std::vector<Address> located;
  for (const uint64_t address : given) {
    const Locator::Place place = locator.Locate(address);
    if (place.outcome == v1::OUTCOME_OK) {
      located.push_back(*place.address);
      continue;
    }
    Resolve(locator.binary(), located, rows);
    located.clear();
    Refuse(place.outcome, 1, rows);
  }
  Resolve(locator.binary(), located, rows);
}

void ReplyTable::Refuse(v1::Outcome outcome, size_t count,
                        google::protobuf::RepeatedField<uint32_t>& rows) {
  const auto [entry, is_new] = refusals_.try_emplace(outcome, rows_.size());
  const uint32_t row = entry->second;
  if (is_new) {
    rows_.emplace_back();
    Positions none;
    AddRow(none, Answer());
    table_.set_outcome(row, outcome);
  }
  rows_[row].uses += count;
  rows.Resize(rows.size() + count, row);
}

void ReplyTable::WriteCounts(v1::Counts& counts) const {
  Tally tally;
  for (const Row& row : rows_) {
    if (row.answer) tally.Add(*row.answer, row.uses);
  }
  for (const auto& [outcome, row] : refusals_) tally.Add(outcome, rows_[row].uses);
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
  table_.add_members(AddList(positions, lists.members));
  table_.add_alternatives(AddList(positions, lists.alternatives));
  table_.add_candidates(AddList(positions, lists.candidates));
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

uint32_t ReplyTable::AddList(Positions& positions, ListId id) {
  return PositionOf(positions.lists, id, [&] {
    v1::AnswerTable::StringList& list = *table_.add_lists();
    for (const StringId item : positions.binary->index().answers()[id]) {
      list.add_strings(AddString(positions, item));
    }
    return table_.lists_size() - 1;
  });
}

v1::Answer AnswerFor(const Locator& locator, uint64_t given) {
  v1::AnswerTable table;
  google::protobuf::RepeatedField<uint32_t> rows;
  ReplyTable(table).Resolve(locator, {&given, 1}, rows);
  return AnswerAt(table, rows[0]);
}

}  // namespace typesight
