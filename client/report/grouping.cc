#include "client/report/grouping.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "client/render/answer.h"
#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

std::vector<Grouping::Column> ColumnsOf(SortKey key) {
  using enum Grouping::Column;
  switch (key) {
    case SortKey::kType:
      return {kType, kLayoutHash};
    case SortKey::kTypeOffset:
      return {kType, kLayoutHash, kOffset, kMember};
    case SortKey::kTypeCacheLine:
      return {kType, kLayoutHash, kCacheLine};
    case SortKey::kSymbolOffset:
      return {kSymbolOffset};
    case SortKey::kFunction:
      return {kFunction};
    case SortKey::kBinary:
      return {kBinary};
    case SortKey::kProcess:
      return {kProcess};
    case SortKey::kOwner:
      return {kOwner};
    case SortKey::kVariable:
      return {kVariable};
    case SortKey::kSourceLine:
      return {kSourceLine};
    case SortKey::kCaller:
      return {kCaller};
  }
  return {};
}

Grouping::Value ValueOf(const Use& use, Grouping::Column column, uint32_t line_size) {
  using enum Grouping::Column;
  const v1::Answer& answer = *use.answer;
  const auto if_typed = [&](auto value) {
    return HasType(answer) ? Grouping::Value(value) : Grouping::Value();
  };
  const auto if_placed = [&](const auto& value) {
    return HasOnlyType(answer) ? Grouping::Value() : if_typed(value);
  };
  const std::string_view function = use.function.empty() ? "(unknown)" : use.function;
  switch (column) {
    case kType:
      return HasType(answer) ? answer.type().name() : UntypedName(answer.outcome(), answer.kind());
    case kLayoutHash:
      return if_typed(LayoutHash(answer.type()));
    case kOffset:
      return if_placed(answer.offset());
    case kMember:
      return if_placed(answer.member());
    case kCacheLine:
      return if_placed(answer.offset() / line_size);
    case kSymbolOffset:
      // A PLT stub has no symbol to count from, and nor has a name that came with the profile.
      return use.function_offset && !function.ends_with("@plt")
                 ? fmt::format("{}+{:#x}", function, *use.function_offset)
                 : std::string(function);
    case kFunction:
      return std::string(function);
    case kProcess:
      return std::string(use.process.empty() ? "(unknown)" : use.process);
    case kBinary:
      return std::string(use.binary);
    case kOwner:
      return answer.owner_type().empty() ? "(none)" : OwnerText(answer);
    case kVariable:
      return answer.variable().empty() ? "(none)" : answer.variable();
    case kSourceLine:
      return use.file.empty() ? "(unknown)" : fmt::format("{}:{}", use.file, use.line);
    case kCaller:
      return std::string(use.caller.empty() ? "(unknown)" : use.caller);
  }
  return {};
}

}  // namespace

std::vector<Grouping::Column> Grouping::ColumnsFor(std::span<const SortKey> keys) {
  std::vector<Column> columns;
  for (const SortKey key : keys) {
    for (const Column column : ColumnsOf(key)) {
      if (std::ranges::count(columns, column) == 0) columns.push_back(column);
    }
  }
  return columns;
}

std::string_view Grouping::NameOf(Column column) {
  constexpr std::string_view kNames[] = {
      "type",   "layout_hash", "offset", "member",   "cache_line", "symoff", "function",
      "binary", "process",     "owner",  "variable", "srcline",    "caller"};
  return kNames[static_cast<size_t>(column)];
}

Grouping Group(std::span<const Use> uses, std::span<const SortKey> keys, uint32_t line_size) {
  Grouping grouping{.columns = Grouping::ColumnsFor(keys)};
  std::map<std::vector<Grouping::Value>, v1::Totals> sums;
  const auto all_that_columns_show = [](const Use& use) {
    return std::tuple(
        use.answer, static_cast<const void*>(use.binary.data()),
        static_cast<const void*>(use.function.data()), use.function_offset.value_or(UINT64_MAX),
        static_cast<const void*>(use.process.data()), static_cast<const void*>(use.file.data()),
        use.line, static_cast<const void*>(use.caller.data()));
  };
  for (const Use& use : MergeUses(uses, all_that_columns_show)) {
    std::vector<Grouping::Value> values;
    values.reserve(grouping.columns.size());
    for (const Grouping::Column column : grouping.columns) {
      values.push_back(ValueOf(use, column, line_size));
    }
    AddTo(sums[std::move(values)], *use.answer, use.cost);
  }
  grouping.rows.reserve(sums.size());
  while (!sums.empty()) {
    auto sum = sums.extract(sums.begin());
    grouping.rows.push_back({std::move(sum.key()), std::move(sum.mapped())});
  }
  std::ranges::stable_sort(grouping.rows, IsHeavier, &Grouping::Row::totals);
  return grouping;
}

std::string ValueText(const Grouping::Value& value) {
  if (const auto* number = std::get_if<uint64_t>(&value)) return std::to_string(*number);
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? *text : "";
}

}  // namespace typesight
