// The answers of a batch, as the columns of an AnswerTable.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/service/catalog/loaded_index.h"
#include "server/service/queries/api_answer.h"
#include "server/service/queries/data_answers.h"
#include "server/service/queries/locator.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// Counts answers by outcome, kind and evidence.
class Tally {
 public:
  void Add(const Answer& answer, uint64_t count);
  void Add(v1::Outcome outcome, v1::MemoryKind kind, v1::Evidence evidence, uint64_t count);

  void WriteTo(v1::Counts& counts) const;

 private:
  std::array<uint64_t, v1::Outcome_ARRAYSIZE> outcomes_ = {};
  std::array<uint64_t, v1::MemoryKind_ARRAYSIZE> kinds_ = {};
  std::array<uint64_t, v1::Evidence_ARRAYSIZE> evidence_ = {};
};

// Fills one reply's AnswerTable, in which each answer, type and string of a binary stands once.
// The binaries must outlive it.
class ReplyTable {
 public:
  explicit ReplyTable(v1::AnswerTable& table);

  // Appends the row of each address to `rows`.
  void Resolve(const LoadedIndex& binary, std::span<const Address> addresses,
               google::protobuf::RepeatedField<uint32_t>& rows);

  // The same for addresses in a request's form.
  void Resolve(const Locator& locator, std::span<const uint64_t> given,
               google::protobuf::RepeatedField<uint32_t>& rows);

  // Appends, `count` times, a row that has only an outcome.
  void Refuse(v1::Outcome outcome, size_t count, google::protobuf::RepeatedField<uint32_t>& rows);

  // Counts every address so far.
  void WriteCounts(v1::Counts& counts) const;

 private:
  // Where the things of one binary are in the table.
  struct Positions {
    const LoadedIndex* binary = nullptr;
    absl::flat_hash_map<AnswerId, uint32_t> rows;
    absl::flat_hash_map<Datum, uint32_t> data;
    absl::flat_hash_map<StringId, uint32_t> strings;
    absl::flat_hash_map<TypeId, uint32_t> types;
    absl::flat_hash_map<TypeId, uint32_t> type_names;
    absl::flat_hash_map<ListId, uint32_t> lists;
    absl::flat_hash_map<std::pair<ListId, uint32_t>, uint32_t> members;  // By their first part too.
  };

  Positions& PositionsFor(const LoadedIndex& binary, size_t addresses);

  // Gives a row to each of `ids`, which answer `addresses`.
  void Number(Positions& positions, std::span<const Address> addresses,
              std::span<const AnswerId> ids, std::span<uint32_t> rows);

  uint32_t DataRow(Positions& positions, const Datum& datum);

  void WriteNewRows(Positions& positions);
  void Reserve(Positions& positions, size_t rows);
  void AddRow(Positions& positions, const Answer& answer);
  void AddDataRow(Positions& positions, const Datum& datum);
  uint32_t AddText(const std::string& text);
  uint32_t AddString(Positions& positions, StringId id);
  uint32_t AddType(Positions& positions, TypeId id);
  uint32_t AddTypeName(Positions& positions, TypeId id);
  uint32_t AddList(Positions& positions, ListId id);
  uint32_t AddMembers(Positions& positions, const AnswerLists& lists);
  v1::AnswerTable::StringList& NewList(Positions& positions, ListId id);

  v1::AnswerTable& table_;
  std::vector<uint32_t> uses_;       // By row.
  std::vector<AnswerId> unwritten_;  // The answers of the last rows, which the table lacks so far.
  absl::flat_hash_map<const LoadedIndex*, Positions> positions_;
  absl::flat_hash_map<v1::Outcome, uint32_t> refusals_;
  absl::flat_hash_map<std::string, uint32_t> texts_;  // The strings that no index has an id for.
};

}  // namespace typesight
