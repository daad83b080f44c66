#include "client/render/answer.h"

#include <fmt/format.h>

#include "client/render/short_names.h"
#include "client/render/words.h"
#include "proto/answer_rows.h"

namespace typesight {
namespace {

bool IsData(const v1::Answer& answer) { return answer.kind() == v1::MEMORY_KIND_DATA; }

// What stands in place of a type.
Cell InsteadOfType(const v1::Answer& answer) {
  return {UntypedName(answer.outcome(), answer.kind()),
          answer.outcome() == v1::OUTCOME_OK ? Style::kDim : Style::kProblem};
}

// What else the access covers, or might be.
std::string Doubts(const v1::Answer& answer) {
  if (!answer.candidates().empty()) {
    return ShortName(fmt::format("{}", fmt::join(answer.candidates(), " or ")));
  }
  if (HasOnlyType(answer)) return fmt::format("{}", fmt::join(answer.alternatives(), " or "));
  std::string remark;
  if (answer.members_size() > 1) {
    remark = fmt::format("and {}",
                         fmt::join(answer.members().begin() + 1, answer.members().end(), ", "));
  }
  if (!answer.alternatives().empty()) {
    remark +=
        fmt::format("{}or {}", remark.empty() ? "" : "; ", fmt::join(answer.alternatives(), ", "));
  }
  return remark;
}

std::string Remark(const v1::Answer& answer) {
  std::string doubts = Doubts(answer);
  const std::string owners = OwnerText(answer);
  if (owners.empty()) return doubts;
  return fmt::format("{}{}via {}", doubts, doubts.empty() ? "" : "; ", ShortName(owners));
}

}  // namespace

JsonObject AnswerJson(const v1::Answer& answer) {
  JsonObject json;
  json.Add("status", Word(answer.outcome())).AddUnlessEmpty("kind", Word(answer.kind()));
  if (IsData(answer)) json.Add("type", answer.type().name());
  if (IsData(answer) && !HasOnlyType(answer)) {
    json.Add("offset", answer.offset()).Add("member", answer.member());
  }
  json.AddUnlessEmpty("access", Word(answer.access()));
  if (answer.width() != 0) json.Add("width", answer.width());
  if (IsData(answer)) {
    json.Add("size", answer.type().size()).Add("layout_hash", LayoutHash(answer.type()));
  }
  json.AddUnlessEmpty("member_type", answer.member_type())
      .AddUnlessEmpty("variable", answer.variable())
      .AddUnlessEmpty("evidence", Word(answer.evidence()))
      .AddUnlessEmpty("members", answer.members())
      .AddUnlessEmpty("alternatives", answer.alternatives())
      .AddUnlessEmpty("candidates", answer.candidates())
      .AddUnlessEmpty("owner", answer.owner())
      .AddUnlessEmpty("owners", answer.owners())
      .AddUnlessEmpty("owner_type", answer.owner_type());
  return json;
}

Cells AnswerHeadings() { return {"ACCESS", "WIDTH", "TYPE", "OFFSET", "MEMBER"}; }

Cells AnswerCells(const v1::Answer& answer) {
  Cells cells;
  cells.reserve(std::string_view(kAnswerAlignments).size());
  cells.emplace_back(std::string(Word(answer.access())));
  cells.emplace_back(answer.width() == 0 ? "" : std::to_string(answer.width()));
  if (IsData(answer)) {
    cells.emplace_back(ShortName(answer.type().name()), Style::kType);
    cells.emplace_back(HasOnlyType(answer) ? "" : Hex(answer.offset()));
    cells.emplace_back(answer.member(), Style::kMember);
  } else {
    cells.push_back(InsteadOfType(answer));
  }
  if (std::string remark = Remark(answer); !remark.empty()) {
    cells.resize(5);
    cells.emplace_back(std::move(remark), Style::kDim);
  }
  return cells;
}

std::string UntypedName(v1::Outcome outcome, v1::MemoryKind kind) {
  return fmt::format("({})", outcome == v1::OUTCOME_OK ? Word(kind) : Word(outcome));
}

std::string AnswerPhrase(const v1::Answer& answer, const Painter& paint) {
  std::string phrase;
  if (IsData(answer)) {
    phrase = paint(Style::kType, ShortName(answer.type().name()));
    if (!HasOnlyType(answer)) phrase += fmt::format(" +{:#x}", answer.offset());
    if (!answer.member().empty()) phrase += " " + paint(Style::kMember, answer.member());
  } else {
    const Cell cell = InsteadOfType(answer);
    phrase = paint(cell.style, cell.text);
  }
  const std::string remark = Remark(answer);
  return remark.empty() ? phrase : phrase + " " + paint(Style::kDim, remark);
}

std::string OwnerText(const v1::Answer& answer) {
  return fmt::format("{}", fmt::join(OwnersOf(answer), " or "));
}

std::string PlaceName(const v1::SymbolOffset& place) {
  return place.symbol().empty() ? "" : fmt::format("{}+{:#x}", place.symbol(), place.offset());
}

std::string LayoutHash(const v1::TypeSummary& type) {
  return fmt::format("{:016x}", type.layout_hash());
}

}  // namespace typesight
