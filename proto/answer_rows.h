#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

bool AllBelow(const google::protobuf::RepeatedField<uint32_t>& positions, int limit);

// Fails unless the columns have one length and every position in them is in range.
absl::Status CheckAnswerTable(const v1::AnswerTable& table);

// Gathers one row, which is below `table.outcome_size()`, from a table that passes that check.
v1::Answer AnswerAt(const v1::AnswerTable& table, uint32_t row);

// Makes room in every column.
void ReserveRows(int count, v1::AnswerTable& table);

}  // namespace typesight
