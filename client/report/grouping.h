// Sums samples by the keys that `--sort` names.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/profile/advice/use.h"
#include "typesight/v1/profile_service.pb.h"

namespace typesight {

enum class SortKey : uint8_t {
  kType,
  kTypeOffset,
  kTypeCacheLine,
  kSymbolOffset,
  kFunction,
  kBinary,
  kProcess,
  kOwner,
  kVariable,
  kSourceLine,
  kCaller,
};

struct Grouping {
  enum class Column : uint8_t {
    kType,
    kLayoutHash,
    kOffset,
    kMember,
    kCacheLine,
    kSymbolOffset,
    kFunction,
    kBinary,
    kProcess,
    kOwner,
    kVariable,
    kSourceLine,
    kCaller,
  };

  // Empty where a sample has no such thing.
  using Value = std::variant<std::monostate, uint64_t, std::string>;

  struct Row {
    std::vector<Value> values;  // One for each column.
    v1::Totals totals;
  };

  static std::vector<Column> ColumnsFor(std::span<const SortKey> keys);

  // Its key in JSON and CSV.
  static std::string_view NameOf(Column column);

  std::vector<Column> columns;
  std::vector<Row> rows;  // The heaviest is first.
};

Grouping Group(std::span<const Use> uses, std::span<const SortKey> keys, uint32_t line_size);

// Numbers are in decimal.
std::string ValueText(const Grouping::Value& value);

}  // namespace typesight
