#include "client/render/explanation.h"

#include <fmt/format.h>

#include "client/render/answer.h"
#include "client/render/short_names.h"
#include "client/render/table.h"
#include "client/render/words.h"

namespace typesight {
namespace {

using Candidate = v1::ExplainResponse::Candidate;

// `text` is printable already.
std::string Fact(std::string_view label, std::string_view text, const Painter& paint) {
  if (text.empty()) return "";
  return fmt::format("  {}{}\n", paint(Style::kDim, fmt::format("{:12}", label)), text);
}

std::string DescribeEvidence(const v1::ExplainResponse& explanation) {
  const std::string evidence(Word(explanation.answer().evidence()));
  const std::string& rule = explanation.rule();
  return rule.empty() || rule == evidence ? evidence : fmt::format("{} (rule: {})", evidence, rule);
}

std::string DescribeAccess(const v1::ExplainResponse& explanation) {
  const v1::Answer& answer = explanation.answer();
  std::string text = explanation.memory_operand();
  if (text.empty() || answer.access() == v1::ACCESS_UNSPECIFIED) return text;
  text += fmt::format(
      ", {}", answer.access() == v1::ACCESS_BOTH ? "load and store" : Word(answer.access()));
  return answer.width() == 0 ? text : text + " of " + Counted(answer.width(), "byte");
}

std::string DescribeVariable(const Candidate& candidate, uint32_t scope_count) {
  if (candidate.variable().empty()) return "";
  std::string text = fmt::format("from '{}'", candidate.variable());
  if (candidate.scope_depth() == 0) {
    text += candidate.scope().empty() ? ", a global" : " of " + candidate.scope();
  } else {
    text += fmt::format(" of {} (scope {} of {})", candidate.scope(), candidate.scope_depth(),
                        scope_count);
  }
  return candidate.location().empty() ? text : text + ", " + candidate.location();
}

std::string CandidateText(const Candidate& candidate, uint32_t scope_count, const Painter& paint) {
  const std::string type =
      fmt::format("{} ({}, DIE {:#x}{}), at offset {:#x}",
                  paint(Style::kType, ShortName(candidate.type().name())),
                  Counted(candidate.type().size(), "byte"), candidate.die_offset(),
                  candidate.die_in_alt_file() ? " of the alt file" : "", candidate.offset());
  return Fact(candidate.rejection().empty() ? "found" : "rejected", type, paint) +
         Fact("", Printable(DescribeVariable(candidate, scope_count)), paint) +
         Fact("", paint(Style::kProblem, candidate.rejection()), paint);
}

std::string StepsText(const v1::ExplainResponse& explanation, const Painter& paint) {
  TextTable table("lll");
  for (const auto& step : explanation.steps()) {
    table.Add({Hex(step.address()), step.instruction(), step.text()});
  }
  std::string text;
  for (std::string& line : table.Lines(paint)) {
    line.pop_back();
    text += Fact(text.empty() ? "steps" : "", line, paint);
  }
  return text;
}

JsonObject CandidateJson(const Candidate& candidate) {
  JsonObject json;
  json.Add("type", candidate.type().name())
      .Add("size", candidate.type().size())
      .Add("die_offset", Hex(candidate.die_offset()))
      .Add("die_in_alt_file", candidate.die_in_alt_file())
      .Add("offset", candidate.offset())
      .AddUnlessEmpty("variable", candidate.variable())
      .AddUnlessEmpty("scope", candidate.scope())
      .Add("scope_depth", candidate.scope_depth())
      .AddUnlessEmpty("location", candidate.location())
      .AddUnlessEmpty("rejection", candidate.rejection());
  return json;
}

}  // namespace

std::string ExplanationText(const v1::ExplainResponse& explanation, const Painter& paint) {
  std::string text;
  for (const std::string& part : {PlaceName(explanation.place()), explanation.instruction()}) {
    if (!part.empty()) text += "  " + paint(Style::kHeading, part);
  }
  text += "\n" + Fact("answer", AnswerPhrase(explanation.answer(), paint), paint) +
          Fact("evidence", Printable(DescribeEvidence(explanation)), paint) +
          Fact("operand", Printable(DescribeAccess(explanation)), paint);
  if (!explanation.unit().empty()) {
    const std::string unit = Printable(explanation.unit());
    text += Fact("unit", fmt::format("{} (DIE {:#x})", unit, explanation.unit_die_offset()), paint);
  }
  text += Fact("frame base", Printable(explanation.frame_base()), paint);
  for (const Candidate& candidate : explanation.candidates()) {
    text += CandidateText(candidate, explanation.scope_count(), paint);
  }
  return text + StepsText(explanation, paint);
}

JsonObject ExplanationJson(const v1::ExplainResponse& explanation) {
  std::vector<JsonObject> steps;
  for (const auto& step : explanation.steps()) {
    steps.emplace_back()
        .Add("address", Hex(step.address()))
        .Add("instruction", step.instruction())
        .Add("text", step.text());
  }
  JsonObject json = AnswerJson(explanation.answer());
  json.AddUnlessEmpty("rule", explanation.rule())
      .AddUnlessEmpty("place", PlaceName(explanation.place()))
      .AddUnlessEmpty("instruction", explanation.instruction())
      .AddUnlessEmpty("operand", explanation.memory_operand());
  if (!explanation.unit().empty()) {
    json.Add("unit", explanation.unit()).Add("unit_die_offset", Hex(explanation.unit_die_offset()));
  }
  json.AddUnlessEmpty("frame_base", explanation.frame_base())
      .Add("scope_count", explanation.scope_count())
      .Add("considered", JsonList(explanation.candidates(), CandidateJson))
      .Add("steps", steps);
  return json;
}

}  // namespace typesight
