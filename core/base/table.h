#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace typesight {

// An immutable array of plain records. It owns them while a binary is being indexed and borrows
// them from the mapped index afterwards, so the same code reads both.
template <typename Record>
class Table : public std::span<const Record> {
  static_assert(std::has_unique_object_representations_v<Record>,
                "records are written as they are, so padding would make indexes differ");

 public:
  Table() = default;
  explicit Table(std::vector<Record> records)
      : std::span<const Record>(records), owned_(std::move(records)) {}
  explicit Table(std::span<const Record> borrowed) : std::span<const Record>(borrowed) {}

  Table(Table&&) noexcept = default;
  Table& operator=(Table&&) noexcept = default;

 private:
  std::vector<Record> owned_;
};

// The position in a table that an id stands for.
template <typename Id>
  requires std::is_enum_v<Id>
constexpr std::underlying_type_t<Id> Raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

// The last of the records, which are sorted by `key_of`, whose key is at most `key`; or null.
template <typename Records, typename Key, typename KeyOf>
auto* LastAtOrBefore(const Records& records, const Key& key, KeyOf key_of) {
  const auto after = std::ranges::upper_bound(records, key, std::less<>(), key_of);
  return after == records.begin() ? nullptr : &*std::prev(after);
}

}  // namespace typesight
