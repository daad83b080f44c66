#include "server/service/queries/owner_columns.h"

#include "proto/answer_rows.h"
#include "server/service/queries/holdings.h"

namespace typesight {

OwnerColumns::OwnerColumns(v1::AnswerTable& table, bool with_holdings)
    : table_(table), is_taken_(table.outcome_size()) {
  for (auto* column : {table.mutable_owner(), table.mutable_owner_type(), table.mutable_owners()}) {
    column->Resize(table.outcome_size(), 0);
  }
  if (!with_holdings) return;
  table.mutable_holding()->Resize(table.outcome_size(), 0);
  table.add_holdings();
}

uint32_t OwnerColumns::RowFor(uint32_t row, const Locator& locator, const Locator::Place& place,
                              std::span<const StackFrame> stack) {
  const OwnerNames::Id owners = names_.Find(locator.OriginsAt(place), stack);
  const auto [entry, is_new] = rows_.try_emplace({row, owners}, row);
  if (!is_new) return entry->second;
  const bool has_holdings = !table_.holdings().empty();
  if (is_taken_[row]) {
    entry->second = RepeatRow(row, table_);
    table_.add_owner(0);
    table_.add_owner_type(0);
    table_.add_owners(0);
    if (has_holdings) table_.add_holding(table_.holding(row));
  } else if (has_holdings && table_.kind(row) == v1::MEMORY_KIND_DATA) {
    table_.set_holding(row, table_.holdings_size());
    *table_.add_holdings() = HoldingOf(locator.binary(), locator.AnswerAt(place));
  }
  is_taken_[row] = true;
  if (owners != OwnerNames::Id::kNone) SetOwners(entry->second, owners);
  return entry->second;
}

void OwnerColumns::SetOwners(uint32_t row, OwnerNames::Id id) {
  if (const auto [first, is_new] = first_rows_.try_emplace(id, row); !is_new) {
    table_.set_owner(row, table_.owner(first->second));
    table_.set_owner_type(row, table_.owner_type(first->second));
    table_.set_owners(row, table_.owners(first->second));
    return;
  }
  const auto& [owners, type] = names_[id];
  table_.set_owner_type(row, AddText(type));
  if (owners.size() == 1) return table_.set_owner(row, AddText(owners.front()));
  table_.set_owners(row, table_.lists_size());
  v1::AnswerTable::StringList& list = *table_.add_lists();
  for (const std::string& owner : owners) list.add_strings(AddText(owner));
}

uint32_t OwnerColumns::AddText(const std::string& text) {
  const auto [entry, is_new] = texts_.try_emplace(text, table_.strings_size());
  if (is_new) table_.add_strings(text);
  return entry->second;
}

}  // namespace typesight
