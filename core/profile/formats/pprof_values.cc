#include "core/profile/formats/pprof_values.h"

#include <algorithm>
#include <string>

namespace typesight {
namespace {

std::optional<size_t> ColumnOfType(std::span<const PprofColumn> columns, std::string_view type) {
  const auto found = std::ranges::find(columns, type, &PprofColumn::type);
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

}  // namespace

size_t DefaultColumn(std::span<const PprofColumn> columns, std::string_view named) {
  const size_t last = columns.size() - 1;
  const size_t stated = named.empty() ? last : ColumnOfType(columns, named).value_or(last);
  if (columns[stated].is_used) return stated;
  for (size_t column = columns.size(); column-- > 0;) {
    if (columns[column].is_used) return column;
  }
  return stated;
}

std::optional<size_t> CountingColumn(std::span<const PprofColumn> columns, size_t column) {
  const std::string own_count = std::string(PerfEventOf(columns[column].type)) + "_sample";
  if (const auto counting = ColumnOfType(columns, own_count)) return counting;
  if (const auto counting = ColumnOfType(columns, "samples")) return counting;
  // As "alloc_objects" comes before "alloc_space", and "contentions" before "delay".
  if (columns[column].unit == "count") return column;
  if (column > 0 && columns[column - 1].unit == "count") return column - 1;
  return std::nullopt;
}

std::string_view PerfEventOf(std::string_view type) {
  for (const std::string_view suffix : {"_sample", "_event"}) {
    if (type.ends_with(suffix)) return type.substr(0, type.size() - suffix.size());
  }
  return type;
}

}  // namespace typesight
