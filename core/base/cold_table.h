#pragma once

#include <memory>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "core/base/compressed_bytes.h"
#include "core/base/table.h"

namespace typesight {

// A Table that batches do not read, or read little of. The index has it compressed, and only the
// parts that are asked for are inflated. What it hands out lasts as long as it does.
template <typename Record>
class ColdTable {
 public:
  ColdTable() = default;
  explicit ColdTable(std::vector<Record> records) : records_(std::move(records)) {}
  explicit ColdTable(std::unique_ptr<const CompressedBytes> compressed)
      : records_(Table<Record>::Borrow(compressed->bytes())), compressed_(std::move(compressed)) {}

  size_t size() const { return records_.size(); }

  std::span<const Record> Slice(size_t first, size_t count) const {
    const std::span<const Record> slice = records_.subspan(first, count);
    if (compressed_) compressed_->Load(first * sizeof(Record), count * sizeof(Record));
    return slice;
  }

  std::span<const Record> Whole() const { return Slice(0, size()); }

  const Record& operator[](size_t position) const { return Slice(position, 1).front(); }
  size_t PositionOf(const Record& record) const { return &record - records_.data(); }

  // For a binary search, which inflates only what it looks at.
  auto lazily() const {
    return std::views::iota(uint32_t{0}, static_cast<uint32_t>(size())) |
           std::views::transform([this](size_t at) -> const Record& { return (*this)[at]; });
  }

 private:
  Table<Record> records_;
  std::unique_ptr<const CompressedBytes> compressed_;  // Null while the binary is being indexed.
};

// Where a packed record lies in a table of bytes.
struct Extent {
  uint32_t start = 0;
  uint32_t size = 0;
};

}  // namespace typesight
