#include "server/service/queries/frame_table.h"

#include <boost/sort/spreadsort/integer_sort.hpp>

#include "core/base/status_macros.h"
#include "core/base/utf8.h"
#include "server/service/queries/api_answer.h"
#include "server/service/queries/request_checks.h"

namespace typesight {

absl::Status FrameTableBuilder::Symbolize(const Locator& locator, std::span<const uint64_t> given,
                                          google::protobuf::RepeatedField<uint32_t>& rows) {
  const LoadedIndex& binary = locator.binary();
  BinaryRows& known = binaries_.try_emplace(&binary, binary).first->second;
  // So that its values stay where they are. Reserving even what is there costs time.
  if (const size_t most = known.places.size() + given.size(); most > known.reserved) {
    known.places.reserve(known.reserved = std::max(most, 2 * known.reserved));
  }
  std::vector<const uint32_t*> sources;
  std::vector<NewPlace> places;
  sources.reserve(given.size());
  places.reserve(given.size());
  for (const uint64_t address : given) {
    const Locator::Place place = locator.Locate(address);
    if (!place.address) {
      RowOf(place.outcome);
      sources.push_back(&*bare_rows_[place.outcome]);
      continue;
    }
    const auto [entry, is_new] = known.places.try_emplace(*place.address);
    if (is_new) places.push_back({*place.address, &entry->second});
    sources.push_back(&entry->second);
  }
  RETURN_IF_ERROR(AddPlaces(known, places));
  rows.Reserve(rows.size() + static_cast<int>(given.size()));
  for (const uint32_t* row : sources) rows.AddAlreadyReserved(*row);
  return absl::OkStatus();
}

// In address order the index is read from front to back, and neighbours share their names.
absl::Status FrameTableBuilder::AddPlaces(BinaryRows& known, std::vector<NewPlace>& places) {
  const LoadedIndex& binary = known.binary;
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
  if (functions_.empty()) functions_.reserve(places.size() / 4);
  FrameFinder finder(binary.program().source, binary.program().image);
  for (const NewPlace& place : places) {
    *place.row = AddPlace(known, finder, place.address);
    if (std::cmp_greater(table_.function_size(), kMaxReplyFrames)) break;
  }
  WriteNames(binary);
  return CheckCount(table_.function_size(), kMaxReplyFrames, "frames or more");
}

uint32_t FrameTableBuilder::AddPlace(BinaryRows& known, FrameFinder& finder, Address address) {
  const Program& program = known.binary.program();
  const Outcome outcome = finder.Find(address);
  if (!finder.frames().empty()) {
    for (const Frame& frame : finder.frames()) AddFrame(FunctionOf(frame.function), frame);
    return AddRow(ToApi(outcome), finder.frames().size());
  }
  if (const Symbol* callee = known.plt.CalleeAt(address)) {
    AddFrame(FunctionOf(&program.image.names.text[Raw(callee->name)], /*is_stub=*/true), {});
    return AddRow(v1::OUTCOME_OK, 1);
  }
  if (const std::optional<Datum> datum = DatumAt(program, address)) {
    const auto [row, is_new] = known.data.try_emplace(*datum);
    if (is_new) row->second = AddDataRow(DatumAnswer(known.binary, *datum));
    return row->second;
  }
  std::optional<v1::Answer> symbol = SymbolAnswer(program, address);
  return symbol ? AddDataRow(*std::move(symbol)) : RowOf(ToApi(outcome));
}

uint32_t FrameTableBuilder::AddDataRow(v1::Answer answer) {
  const uint32_t row = AddRow(v1::OUTCOME_OK, 0);
  (*table_.mutable_data())[row] = std::move(answer);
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

uint32_t FrameTableBuilder::FunctionOf(const char* symbol, bool is_stub) {
  const uint32_t next = table_.functions_size() + unnamed_.size();
  const auto [known, is_new] = (is_stub ? stubs_ : functions_).try_emplace(symbol, next);
  if (is_new) unnamed_.push_back(symbol);
  if (is_new && is_stub) unnamed_stubs_.push_back(next);
  return known->second;
}

// Names lie all over the index. Fetching them together hides the wait for each.
void FrameTableBuilder::WriteNames(const LoadedIndex& binary) {
  constexpr size_t kAhead = 8;
  for (size_t n = 0; n < unnamed_.size(); ++n) {
    if (n + kAhead < unnamed_.size()) PrefetchText(unnamed_[n + kAhead]);
    table_.add_functions(Utf8Text(unnamed_[n]));
  }
  std::vector<std::string> readable =
      demangle_ ? binary.demangled().Of(unnamed_) : std::vector<std::string>(unnamed_.size());
  for (std::string& name : readable) table_.add_demangled(std::move(name));
  for (const uint32_t stub : unnamed_stubs_) {
    table_.mutable_functions(stub)->append("@plt");
    if (!table_.demangled(stub).empty()) table_.mutable_demangled(stub)->append("@plt");
  }
  unnamed_.clear();
  unnamed_stubs_.clear();
}

}  // namespace typesight
