#include "proto/answer_rows.h"

#include <algorithm>

namespace typesight {
namespace {

void CopyList(const v1::AnswerTable& table, uint32_t list,
              google::protobuf::RepeatedPtrField<std::string>& strings) {
  for (const uint32_t string : table.lists(list).strings()) *strings.Add() = table.strings(string);
}

void CopyParts(const v1::AnswerTable& table, const v1::AnswerTable::StringList& members,
               v1::Answer& answer) {
  for (int n = 0; n < members.member_types_size(); ++n) {
    v1::Answer::Part& part = *answer.add_parts();
    part.set_distance(members.distances(n));
    part.set_width(members.widths(n));
    part.set_member_type(table.strings(members.member_types(n)));
  }
}

// Those that every table has.
void ForEachColumn(v1::AnswerTable& table, auto visit) {
  const auto visit_each = [&](auto*... columns) { (visit(*columns), ...); };
  visit_each(table.mutable_outcome(), table.mutable_kind(), table.mutable_evidence(),
             table.mutable_access(), table.mutable_width(), table.mutable_offset(),
             table.mutable_type(), table.mutable_member(), table.mutable_member_type(),
             table.mutable_variable(), table.mutable_members(), table.mutable_alternatives(),
             table.mutable_candidates());
}

}  // namespace

bool AllBelow(const google::protobuf::RepeatedField<uint32_t>& positions, int limit) {
  return std::all_of(positions.begin(), positions.end(),
                     [&](int64_t position) { return position < limit; });
}

absl::Status CheckAnswerTable(const v1::AnswerTable& table) {
  const int rows = table.outcome_size();
  bool sound = true;
  for (const int size : {table.kind_size(), table.evidence_size(), table.access_size(),
                         table.width_size(), table.offset_size()}) {
    sound &= size == rows;
  }
  const auto check = [&](int limit, const auto&... columns) {
    sound &= ((columns.size() == rows && AllBelow(columns, limit)) && ...);
  };
  check(table.types_size(), table.type());
  check(table.strings_size(), table.member(), table.member_type(), table.variable());
  check(table.lists_size(), table.members(), table.alternatives(), table.candidates());
  if (!table.owner().empty()) {
    check(table.strings_size(), table.owner(), table.owner_type());
    check(table.lists_size(), table.owners());
  }
  if (!table.holding().empty()) check(table.holdings_size(), table.holding());
  for (const auto& list : table.lists()) {
    sound &= AllBelow(list.strings(), table.strings_size()) &&
             AllBelow(list.member_types(), table.strings_size()) &&
             list.distances_size() == list.member_types_size() &&
             list.widths_size() == list.member_types_size();
  }
  return sound ? absl::OkStatus() : absl::InternalError("the reply's answer table is malformed");
}

v1::Answer AnswerAt(const v1::AnswerTable& table, uint32_t row) {
  v1::Answer answer;
  answer.set_outcome(table.outcome(row));
  answer.set_kind(table.kind(row));
  answer.set_evidence(table.evidence(row));
  answer.set_access(table.access(row));
  answer.set_width(table.width(row));
  answer.set_offset(table.offset(row));
  if (table.type(row) != 0) *answer.mutable_type() = table.types(table.type(row));
  answer.set_member(table.strings(table.member(row)));
  answer.set_member_type(table.strings(table.member_type(row)));
  answer.set_variable(table.strings(table.variable(row)));
  CopyList(table, table.members(row), *answer.mutable_members());
  CopyParts(table, table.lists(table.members(row)), answer);
  CopyList(table, table.alternatives(row), *answer.mutable_alternatives());
  CopyList(table, table.candidates(row), *answer.mutable_candidates());
  if (!table.owner().empty() && table.owner_type(row) != 0) {
    answer.set_owner(table.strings(table.owner(row)));
    answer.set_owner_type(table.strings(table.owner_type(row)));
    CopyList(table, table.owners(row), *answer.mutable_owners());
  }
  if (!table.holding().empty() && table.holding(row) != 0) {
    *answer.mutable_holding() = table.holdings(table.holding(row));
  }
  return answer;
}

void ReserveRows(int count, v1::AnswerTable& table) {
  ForEachColumn(table, [count](auto& column) { column.Reserve(count); });
}

uint32_t RepeatRow(uint32_t row, v1::AnswerTable& table) {
  ForEachColumn(table, [row](auto& column) {
    const auto value = column[row];
    column.Add(value);
  });
  return table.outcome_size() - 1;
}

std::vector<std::string_view> OwnersOf(const v1::Answer& answer) {
  if (!answer.owner().empty()) return {answer.owner()};
  return {answer.owners().begin(), answer.owners().end()};
}

}  // namespace typesight
