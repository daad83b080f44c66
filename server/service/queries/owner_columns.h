#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "server/service/queries/locator.h"
#include "server/service/queries/owner_names.h"
#include "typesight/v1/answer.pb.h"

namespace typesight {

// Adds owners, and perhaps holdings, to a table whose other columns are finished. Addresses that
// shared a row but differ in their owners get a copy each. So a call without owners pays nothing.
class OwnerColumns {
 public:
  OwnerColumns(v1::AnswerTable& table, bool with_holdings);

  // The row for a place whose outcome is OK and which has `row` so far. `stack` starts with it.
  uint32_t RowFor(uint32_t row, const Locator& locator, const Locator::Place& place,
                  std::span<const StackFrame> stack);

 private:
  void SetOwners(uint32_t row, OwnerNames::Id id);
  uint32_t AddText(const std::string& text);

  v1::AnswerTable& table_;
  OwnerNames names_;
  std::vector<bool> is_taken_;  // By the rows that the table came with.
  absl::flat_hash_map<std::pair<uint32_t, OwnerNames::Id>, uint32_t> rows_;
  absl::flat_hash_map<OwnerNames::Id, uint32_t> first_rows_;
  absl::flat_hash_map<std::string, uint32_t> texts_;
};

}  // namespace typesight
