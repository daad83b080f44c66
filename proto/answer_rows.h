#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// Whether the answer has a type, but no place in it. Only a skidded sample's can be so.
inline bool HasOnlyType(const v1::Answer& answer) {
  return answer.member().empty() && !answer.alternatives().empty();
}

bool AllBelow(const google::protobuf::RepeatedField<uint32_t>& positions, int limit);

// Fails unless the columns have one length and every position in them is in range.
absl::Status CheckAnswerTable(const v1::AnswerTable& table);

// Gathers one row, which is below `table.outcome_size()`, from a table that passes that check.
v1::Answer AnswerAt(const v1::AnswerTable& table, uint32_t row);

// Makes room in every column.
void ReserveRows(int count, v1::AnswerTable& table);
// Adds a copy of a row, but for the columns of owners and holdings, and returns its number.
uint32_t RepeatRow(uint32_t row, v1::AnswerTable& table);

// Its one owner, or the several that it may have.
std::vector<std::string_view> OwnersOf(const v1::Answer& answer);

}  // namespace typesight
