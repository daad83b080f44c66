#include "client/symbolization.h"

#include <algorithm>
#include <numeric>

#include "proto/answer_rows.h"

namespace typesight {
namespace {

bool IsSound(const v1::FrameTable& table) {
  const int64_t frames = std::accumulate(table.depth().begin(), table.depth().end(), int64_t{0});
  return table.demangled_size() == table.functions_size() &&
         table.outcome_size() == table.depth_size() && table.function_size() == frames &&
         table.file_size() == frames && table.line_size() == frames &&
         table.column_size() == frames && AllBelow(table.function(), table.functions_size()) &&
         AllBelow(table.file(), table.files_size()) &&
         std::all_of(table.data().begin(), table.data().end(),
                     [&](const auto& datum) { return int64_t{datum.first} < table.depth_size(); });
}

}  // namespace

absl::Status Symbolization::Append(v1::FrameTable table,
                                   const google::protobuf::RepeatedField<uint32_t>& new_rows) {
  if (!IsSound(table) || !AllBelow(new_rows, table.depth_size())) {
    return absl::InternalError("the reply's frame table is malformed");
  }
  const uint32_t first_place = places.size();
  if (first_place == 0) {
    rows.reserve(new_rows.size());
    places.reserve(table.depth_size());
    frames.reserve(table.function_size());
    functions.reserve(table.functions_size());
  }
  for (const uint32_t row : new_rows) rows.push_back(first_place + row);
  uint32_t first_frame = frames.size();
  for (int row = 0; row < table.depth_size(); ++row) {
    places.push_back({table.outcome(row), first_frame, table.depth(row)});
    first_frame += table.depth(row);
  }
  for (auto& [row, datum] : *table.mutable_data()) {
    places[first_place + row].datum = data.size();
    data.push_back(std::move(datum));
  }

  const uint32_t first_function = functions.size();
  const uint32_t first_file = files.size();
  for (int n = 0; n < table.function_size(); ++n) {
    frames.push_back({first_function + table.function(n), first_file + table.file(n), table.line(n),
                      table.column(n)});
  }
  for (int n = 0; n < table.functions_size(); ++n) {
    functions.push_back(
        {std::move(*table.mutable_functions(n)), std::move(*table.mutable_demangled(n))});
  }
  for (std::string& file : *table.mutable_files()) files.push_back(std::move(file));
  return absl::OkStatus();
}

}  // namespace typesight
