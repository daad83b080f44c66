#include "core/index/owner_table.h"

#include <algorithm>

namespace typesight {
namespace {

// The position of the first record at or after an address.
template <typename Record>
size_t PositionFrom(const ColdTable<Record>& table, Address address) {
  const auto records = table.lazily();
  return std::ranges::lower_bound(records, address, {},
                                  [](const Record& some) { return some.address; }) -
         records.begin();
}

}  // namespace

OriginsId OwnerTable::AtJoin(Address address) const {
  const size_t at = PositionFrom(joins, address);
  return at < joins.size() && joins[at].address == address ? joins[at].origins
                                                           : OriginsId::kUnknown;
}

const CallSite* OwnerTable::CallReturningTo(Address address) const {
  const size_t at = PositionFrom(calls, address);
  return at < calls.size() && calls[at].address - address <= 1 ? &calls[at] : nullptr;
}

std::span<const CallSite> OwnerTable::TailCallsOf(const Function& function) const {
  const size_t first = PositionFrom(tail_calls, function.entry);
  return tail_calls.Slice(first, PositionFrom(tail_calls, function.entry + 1) - first);
}

}  // namespace typesight
