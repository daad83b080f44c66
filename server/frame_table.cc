#include "server/frame_table.h"

#include <boost/sort/spreadsort/integer_sort.hpp>

#include "core/base/status_macros.h"
#include "core/flow/code/stubs.h"
#include "server/data_answers.h"
#include "server/reply_table.h"
#include "server/request_checks.h"
#include "server/text.h"

namespace typesight {

absl::Status FrameTableBuilder::Symbolize(const Locator& locator, std::span<const uint64_t> given,
                                          google::protobuf::RepeatedField<uint32_t>& rows) {
  absl::flat_hash_map<Address, uint32_t>& known = rows_[&locator.binary()];
  known.reserve(known.size() + given.size());  // So that its values stay where they are.
  std::vector<const uint32_t*> sources;
  std::vector<NewPlace> places;
  sources.reserve(given.size());
  places.reserve(given.size());
  const bool is_plain = locator.is_plain();
  for (const uint64_t address : given) {
    const Locator::Place place = is_plain ? Locator::Place{address} : locator.Locate(address);
    if (!place.address) {
      RowOf(place.outcome);
      sources.push_back(&*bare_rows_[place.outcome]);
      continue;
    }
    const auto [entry, is_new] = known.try_emplace(*place.address);
    if (is_new) places.push_back({*place.address, &entry->second});
    sources.push_back(&entry->second);
  }
  RETURN_IF_ERROR(AddPlaces(locator.binary(), places));
  rows.Reserve(rows.size() + static_cast<int>(given.size()));
  for (const uint32_t* row : sources) rows.AddAlreadyReserved(*row);
  return absl::OkStatus();
}

// In address order the index is read from front to back, and neighbours share their names.
absl::Status FrameTableBuilder::AddPlaces(const LoadedIndex& binary,
                                          std::vector<NewPlace>& places) {
  boost::sort::spreadsort::integer_sort(
      places.begin(), places.end(),
      [](const NewPlace& place, unsigned shift) { return place.address >> shift; },
      [](const NewPlace& one, const NewPlace& other) { return one.address < other.address; });
  constexpr int kUsualDepth = 4;
  const int count = static_cast<int>(places.size());
  for (auto* column : {table_.mutable_function(), table_.mutable_file(), table_.mutable_line(),
                       table_.mutable_column()}) {
    column->Reserve(column->size() + count * kUsualDepth);
  }
  functions_.reserve(functions_.size() + places.size() / 4);
  FrameFinder finder(binary.program().source, binary.program().image);
  for (const NewPlace& place : places) {
    *place.row = AddPlace(binary, finder, place.address);
    if (std::cmp_greater(table_.function_size(), kMaxReplyFrames)) break;
  }
  return CheckCount(table_.function_size(), kMaxReplyFrames, "frames or more");
}

uint32_t FrameTableBuilder::AddPlace(const LoadedIndex& binary, FrameFinder& finder,
                                     Address address) {
  const Program& program = binary.program();
  const Outcome outcome = finder.Find(address);
  if (!finder.frames().empty()) {
    for (const Frame& frame : finder.frames()) AddFrame(FunctionOf(binary, frame.function), frame);
    return AddRow(ToApi(outcome), finder.frames().size());
  }
  if (const Symbol* callee = PltSymbolAt(program.image, address)) {
    AddFrame(StubOf(binary, &program.image.names.text[Raw(callee->name)]), {});
    return AddRow(v1::OUTCOME_OK, 1);
  }
  std::optional<v1::Answer> datum = DataAnswer(binary, address);
  if (!datum) return RowOf(ToApi(outcome));
  const uint32_t row = AddRow(v1::OUTCOME_OK, 0);
  (*table_.mutable_data())[row] = *std::move(datum);
  return row;
}

uint32_t FrameTableBuilder::RowOf(v1::Outcome outcome) {
  std::optional<uint32_t>& row = bare_rows_[outcome];
  if (!row) row = AddRow(outcome, 0);
  return *row;
}

uint32_t FrameTableBuilder::AddRow(v1::Outcome outcome, uint32_t depth) {
  table_.add_outcome(outcome);
  table_.add_depth(depth);
  return table_.depth_size() - 1;
}

void FrameTableBuilder::AddFrame(uint32_t function, const Frame& frame) {
  const auto [file, is_new_file] = files_.try_emplace(frame.file, files_.size());
  if (is_new_file) table_.add_files(Utf8Text(frame.file));
  table_.add_function(function);
  table_.add_file(file->second);
  table_.add_line(frame.line);
  table_.add_column(frame.column);
}

uint32_t FrameTableBuilder::FunctionOf(const LoadedIndex& binary, const char* name) {
  const auto [known, is_new] = functions_.try_emplace(name, table_.functions_size());
  if (is_new) {
    table_.add_functions(Utf8Text(name));
    table_.add_demangled(demangle_ ? binary.demangled().Of(name) : "");
  }
  return known->second;
}

uint32_t FrameTableBuilder::StubOf(const LoadedIndex& binary, const char* callee) {
  const auto [known, is_new] = stubs_.try_emplace(callee, table_.functions_size());
  if (is_new) {
    const std::string readable = demangle_ ? binary.demangled().Of(callee) : "";
    table_.add_functions(Utf8Text(callee) + "@plt");
    table_.add_demangled(readable.empty() ? "" : readable + "@plt");
  }
  return known->second;
}

}  // namespace typesight
