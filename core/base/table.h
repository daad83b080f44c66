#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace typesight {

[[noreturn, gnu::cold, gnu::noinline]] inline void ThrowUnsoundIndex() {
  throw std::runtime_error("an index contradicts itself: delete it from the cache");
}

// Fails the call that meets what no indexer writes. Accidents are found earlier, by the checksum.
inline void CheckSound(bool holds) {
  if (!holds) ThrowUnsoundIndex();
}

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
  Table(Table&&) noexcept = default;
  Table& operator=(Table&&) noexcept = default;

  static Table Borrow(std::span<const uint8_t> bytes) {
    return Table(reinterpret_cast<const Record*>(bytes.data()), bytes.size() / sizeof(Record));
  }

  // Positions come from other tables, so they are checked.
  const Record& operator[](size_t position) const {
    CheckSound(position < this->size());
    return this->data()[position];
  }

  std::span<const Record> subspan(size_t first, size_t count) const {
    CheckSound(first <= this->size() && count <= this->size() - first);
    return {this->data() + first, count};
  }

  std::span<const Record> subspan(size_t first) const {
    return subspan(first, this->size() - first);
  }

 private:
  Table(const Record* first, size_t count) : std::span<const Record>(first, count) {}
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
  return after == records.begin() ? nullptr : &after[-1];
}

}  // namespace typesight
