#include "client/report/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "client/render/text.h"
#include "core/base/status_macros.h"
#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

std::string_view WithoutKeyword(std::string_view name) {
  for (const std::string_view keyword : {"struct ", "union ", "enum ", "class "}) {
    if (name.starts_with(keyword)) return name.substr(keyword.size());
  }
  return name;
}

void KeepWantedTypes(const std::vector<std::string>& wanted, EventReport& report) {
  auto& types = *report.totals.mutable_types();
  types.erase(std::remove_if(types.begin(), types.end(),
                             [&](const v1::TypeTotals& type) {
                               return !IsWantedType(wanted, type.type().name());
                             }),
              types.end());
  report.totals.clear_untyped();
  std::erase_if(report.sharing, [&](const FalseSharing& pair) {
    return !IsWantedType(wanted, pair.written->type().name()) &&
           !IsWantedType(wanted, pair.other->type().name());
  });
}

// For the heaviest `count` types. Many uses share an answer, whose type is looked up only once.
std::vector<std::vector<const Use*>> UsesByType(const EventReport& report, size_t count) {
  std::vector<std::vector<const Use*>> uses(std::min<size_t>(count, report.totals.types_size()));
  absl::flat_hash_map<TypeKey, std::vector<const Use*>*> by_type;
  for (size_t n = 0; n < uses.size(); ++n) by_type[KeyOf(report.totals.types(n).type())] = &uses[n];
  absl::flat_hash_map<const v1::Answer*, std::vector<const Use*>*> by_answer;
  for (const Use& use : report.event->uses) {
    const auto [list, is_new] = by_answer.try_emplace(use.answer);
    if (is_new && HasType(*use.answer)) list->second = by_type[KeyOf(use.answer->type())];
    if (list->second != nullptr) list->second->push_back(&use);
  }
  return uses;
}

absl::Status DescribeTypes(const ReportView& view, LayoutFinder find_layout, EventReport& report) {
  for (const std::vector<const Use*>& its_uses : UsesByType(report, view.limit)) {
    const v1::TypeTotals& totals = report.totals.types(report.types.size());
    ASSIGN_OR_RETURN(const v1::TypeLayout layout, find_layout(totals.type()));
    report.types.push_back({totals, layout, TypeUsage(layout, its_uses),
                            Advise(layout, its_uses, report.sharing, view.line_size)});
  }
  return absl::OkStatus();
}

}  // namespace

bool IsWantedType(const std::vector<std::string>& wanted, std::string_view name) {
  return wanted.empty() || std::ranges::any_of(wanted, [&](std::string_view one) {
           return WithoutKeyword(one) == WithoutKeyword(name);
         });
}

v1::AggregateResponse TotalsOf(const EventUses& event) {
  Aggregator aggregator;
  for (const Use& use : MergeUses(event.uses, &Use::answer)) aggregator.Add(*use.answer, use.cost);
  return std::move(aggregator).Finish();
}

absl::StatusOr<Report> MakeReport(const ResolvedProfile& profile, ReportView view,
                                  LayoutFinder find_layout) {
  Report report{.profile = &profile, .view = std::move(view)};
  const std::vector<std::string>& wanted = report.view.types;
  for (const EventUses& event : profile.events) {
    EventReport part{.event = &event,
                     .totals = TotalsOf(event),
                     .sharing = FindFalseSharing(event.data_uses, report.view.line_size)};
    if (!wanted.empty()) KeepWantedTypes(wanted, part);
    if (!wanted.empty() && part.totals.types().empty()) continue;
    if (report.view.sort.empty()) {
      RETURN_IF_ERROR(DescribeTypes(report.view, find_layout, part));
    } else {
      part.rows = Group(event.uses, report.view.sort, report.view.line_size, [&](const Use& use) {
        return wanted.empty() ||
               (HasType(*use.answer) && IsWantedType(wanted, use.answer->type().name()));
      });
    }
    report.events.push_back(std::move(part));
  }
  if (!wanted.empty() && report.events.empty()) {
    return absl::NotFoundError(fmt::format(
        "no sample touches a type named {}.\n  try: typesight report --sort type, which lists them",
        fmt::join(wanted, " or ")));
  }
  return report;
}

std::string ShortSource(const SourceUse& source) {
  if (source.file.empty()) return "";
  return fmt::format("{}:{}", source.file.substr(source.file.rfind('/') + 1), source.line);
}

std::vector<std::string> NotesOn(const EventReport& report) {
  std::vector<std::string> notes;
  if (const v1::Totals& totals = report.totals.total(); totals.guessed() != 0) {
    notes.push_back(
        fmt::format("{} of the weight has a type that is guessed, which --no-guesses leaves out.",
                    Percent(totals.guessed(), totals.weight())));
  }
  if (std::string assumption = DescribeAssumption(report.event->assumed); !assumption.empty()) {
    notes.push_back(std::move(assumption));
  }
  return notes;
}

std::string MemberLabel(const v1::MemberTotals& member) {
  return member.is_unknown() ? "(one of several members)" : member.member();
}

std::string OffsetLabel(const v1::MemberTotals& member) {
  return member.is_unknown() ? "" : fmt::format("+{}", member.offset());
}

}  // namespace typesight
