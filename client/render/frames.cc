#include "client/render/frames.h"

#include <fmt/compile.h>

#include <algorithm>

#include "client/render/answer.h"
#include "client/render/json.h"
#include "client/render/words.h"

namespace typesight {
namespace {

JsonObject DatumJson(const v1::Answer& datum) {
  JsonObject json;
  json.Add("variable", datum.variable());
  if (!datum.has_type()) return json.Add("offset", datum.offset());
  return json.Add("type", datum.type().name())
      .Add("offset", datum.offset())
      .Add("member", datum.member());
}

std::string DatumText(const v1::Answer& datum, const Painter& paint) {
  if (!datum.has_type()) {
    return fmt::format("{}+{:#x}", Printable(datum.variable()), datum.offset());
  }
  return fmt::format("{}  {}", Printable(datum.variable()), AnswerPhrase(datum, paint));
}

}  // namespace

FrameJson::FrameJson(const Symbolization& symbolization) : symbolization_(symbolization) {
  for (const Symbolization::Function& function : symbolization.functions) {
    functions_.push_back(
        "{" + JsonObject().Add("function", function.name()).Add("raw", function.raw).members());
  }
  for (const std::string& file : symbolization.files) {
    files_.push_back("," + JsonObject().Add("file", file).members());
  }
}

void FrameJson::AppendFrames(const Symbolization::Place& place, fmt::memory_buffer& out) const {
  AppendText(R"("frames":[)", out);
  for (const Symbolization::Frame& frame : symbolization_.FramesOf(place)) {
    AppendText(functions_[frame.function], out);
    AppendText(files_[frame.file], out);
    char numbers[48];
    AppendText({numbers, fmt::format_to(numbers, FMT_COMPILE(R"(,"line":{},"column":{}}},)"),
                                        frame.line, frame.column)},
               out);
  }
  if (place.depth != 0) out.resize(out.size() - 1);  // The last comma.
  out.push_back(']');
}

void FrameJson::AppendRow(const Symbolization::Place& place, fmt::memory_buffer& out) const {
  AppendText(R"("status":")", out);
  AppendText(Word(place.outcome), out);
  AppendText(R"(",)", out);
  AppendFrames(place, out);
  if (place.datum) AppendText("," + DatumJson(symbolization_.data[*place.datum]).members(), out);
}

FrameText::FrameText(const Symbolization& symbolization, const Painter& paint)
    : symbolization_(symbolization), paint_(paint) {
  for (const Symbolization::Function& function : symbolization.functions) {
    functions_.push_back(paint(Style::kType, function.raw.empty() ? "?" : function.name()));
  }
  for (const std::string& file : symbolization.files) {
    files_.push_back(file.empty() ? "" : "  " + Printable(file));
  }
}

void FrameText::Append(const Symbolization::Place& place, size_t indent,
                       fmt::memory_buffer& out) const {
  const std::span<const Symbolization::Frame> frames = symbolization_.FramesOf(place);
  for (const Symbolization::Frame& frame : frames) {
    if (&frame != frames.data()) {
      out.push_back('\n');
      std::fill_n(fmt::appender(out), indent, ' ');
      AppendText("inlined in ", out);
    }
    AppendText(functions_[frame.function], out);
    AppendText(files_[frame.file], out);
    for (const uint32_t number : {frame.line, frame.column}) {
      if (number == 0) break;
      out.push_back(':');
      AppendText(fmt::format_int(number).c_str(), out);
    }
  }
  if (place.datum) AppendText(DatumText(symbolization_.data[*place.datum], paint_), out);
  if (place.outcome != v1::OUTCOME_OK) {
    if (!frames.empty()) AppendText("  ", out);
    AppendText(paint_(Style::kProblem, fmt::format("({})", Word(place.outcome))), out);
  }
  out.push_back('\n');
}

}  // namespace typesight
