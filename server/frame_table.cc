#include "server/frame_table.h"

#include <algorithm>

#include "core/flow/code/stubs.h"
#include "core/program/demangle.h"
#include "server/data_answers.h"
#include "server/reply_table.h"
#include "server/text.h"

namespace typesight {

void FrameTableBuilder::Reserve(size_t addresses) {
  constexpr size_t kUsualDepth = 4;
  constexpr size_t kMostDistinct = 200'000;
  addresses = std::min(addresses, kMostDistinct);
  rows_.reserve(addresses);
  for (auto* column : {table_.mutable_function(), table_.mutable_file(), table_.mutable_line(),
                       table_.mutable_column()}) {
    column->Reserve(static_cast<int>(addresses * kUsualDepth));
  }
}

uint32_t FrameTableBuilder::RowOf(const LoadedIndex& binary, Address address) {
  const auto [known, is_new] = rows_.try_emplace({&binary, address});
  if (!is_new) return known->second;
  const Program& program = binary.program();
  frames_.clear();
  const Outcome outcome = program.source.FramesAt(program.image, address, frames_);
  if (!frames_.empty()) {
    for (const Frame& frame : frames_) AddFrame(frame);
    return known->second = AddRow(ToApi(outcome), frames_.size());
  }
  if (const Symbol* callee = PltSymbolAt(program.image, address)) {
    AddStubFrame(&program.image.names.text[Raw(callee->name)]);
    return known->second = AddRow(v1::OUTCOME_OK, 1);
  }
  std::optional<v1::Answer> datum = DataAnswer(binary, address);
  if (!datum) return known->second = RowOf(ToApi(outcome));
  known->second = AddRow(v1::OUTCOME_OK, 0);
  (*table_.mutable_data())[known->second] = *std::move(datum);
  return known->second;
}

uint32_t FrameTableBuilder::RowOf(v1::Outcome outcome) {
  const auto [known, is_new] = bare_rows_.try_emplace(outcome);
  if (is_new) known->second = AddRow(outcome, 0);
  return known->second;
}

uint32_t FrameTableBuilder::AddRow(v1::Outcome outcome, uint32_t depth) {
  table_.add_outcome(outcome);
  table_.add_depth(depth);
  return table_.depth_size() - 1;
}

void FrameTableBuilder::AddStubFrame(const char* callee) {
  const auto [name, is_new] = stub_names_.try_emplace(callee, std::string(callee) + "@plt");
  AddFrame({name->second.c_str()});
  if (const std::string readable = is_new && demangle_ ? Demangle(callee) : ""; !readable.empty()) {
    table_.set_demangled(table_.demangled_size() - 1, Utf8Text(readable + "@plt"));
  }
}

void FrameTableBuilder::AddFrame(const Frame& frame) {
  const auto [function, is_new_function] =
      functions_.try_emplace(frame.function, functions_.size());
  if (is_new_function) {
    table_.add_functions(Utf8Text(frame.function));
    table_.add_demangled(demangle_ ? Utf8Text(Demangle(frame.function)) : "");
  }
  const auto [file, is_new_file] = files_.try_emplace(frame.file, files_.size());
  if (is_new_file) table_.add_files(Utf8Text(frame.file));
  table_.add_function(function->second);
  table_.add_file(file->second);
  table_.add_line(frame.line);
  table_.add_column(frame.column);
}

}  // namespace typesight
