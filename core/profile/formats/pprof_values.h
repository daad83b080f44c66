// What the values of a pprof profile's samples mean. The format says little, so this follows the
// habits of the profilers that write it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace typesight {

// One type of value.
struct PprofColumn {
  std::string_view type;
  std::string_view unit;
  bool is_used = false;  // Some sample has a value other than 0 for it.
};

// The one that the profile names, or else the last. But perf_to_profile names the last of perf's
// events, which is often the empty `dummy`, so one that is not used gives way to one that is.
size_t DefaultColumn(std::span<const PprofColumn> columns, std::string_view named);

// The column that says how many samples a record stands for, where `column` has their weight.
std::optional<size_t> CountingColumn(std::span<const PprofColumn> columns, size_t column);

// perf_to_profile writes two columns for each of perf's events: "cycles:pp_sample" counts its
// samples, and "cycles:pp_event" sums their periods. For either, this is "cycles:pp".
std::string_view PerfEventOf(std::string_view type);

}  // namespace typesight
