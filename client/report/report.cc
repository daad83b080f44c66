#include "client/report/report.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "client/render/text.h"
#include "client/report/name_filter.h"
#include "client/report/own_uses.h"
#include "core/base/status_macros.h"
#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

// For the heaviest `count` types. Many uses share an answer, whose type is looked up only once.
std::vector<std::vector<const Use*>> UsesByType(const v1::AggregateResponse& totals,
                                                std::span<const Use> all, size_t count) {
  std::vector<std::vector<const Use*>> uses(std::min<size_t>(count, totals.types_size()));
  absl::flat_hash_map<TypeKey, std::vector<const Use*>*> by_type;
  for (size_t n = 0; n < uses.size(); ++n) by_type[KeyOf(totals.types(n).type())] = &uses[n];
  absl::flat_hash_map<const v1::Answer*, std::vector<const Use*>*> by_answer;
  for (const Use& use : all) {
    const auto [list, is_new] = by_answer.try_emplace(use.answer);
    if (is_new && HasType(*use.answer)) list->second = by_type[KeyOf(use.answer->type())];
    if (list->second != nullptr) list->second->push_back(&use);
  }
  return uses;
}

class EventReporter {
 public:
  EventReporter(const ReportView& view, LayoutFinder find_layout)
      : view_(view), find_layout_(find_layout), types_(view.types), owners_(view.owners) {}

  // Adds nothing if the filters leave nothing.
  absl::Status Add(const EventUses& event, std::vector<EventReport>& reports) {
    std::vector<Use> uses;
    std::ranges::copy_if(event.uses, std::back_inserter(uses),
                         [&](const Use& use) { return HasWantedOwner(*use.answer); });
    has_owned_ |= !uses.empty();
    std::erase_if(uses, [&](const Use& use) { return !IsInWantedType(*use.answer); });
    if (uses.empty()) return absl::OkStatus();

    EventReport& report =
        reports.emplace_back(EventReport{.event = &event, .totals = TotalsOf(uses)});
    if (uses.size() < event.uses.size())
      *report.totals.mutable_total() = TotalsOf(event.uses).total();
    auto& types = *report.totals.mutable_types();
    types.erase(std::remove_if(types.begin(), types.end(),
                               [&](const auto& type) { return !types_.Wants(type.type().name()); }),
                types.end());
    if (!view_.sort.empty()) {
      if (!view_.shows_library_lines) MoveToOwnLines(uses);
      report.rows = Group(uses, view_.sort, view_.line_size);
      return absl::OkStatus();
    }

    report.sharing = FindFalseSharing(event.data_uses, view_.line_size);
    std::erase_if(report.sharing, [&](const FalseSharing& pair) {
      const auto is_wanted = [&](const v1::Answer& one) {
        return HasWantedOwner(one) && IsInWantedType(one);
      };
      return !is_wanted(*pair.written) && !is_wanted(*pair.other);
    });
    if (view_.describes_raw_types) {
      ASSIGN_OR_RETURN(report.raw_types, Describe(report.totals, uses, report.sharing));
    }
    if (!view_.shows_library_lines) {
      MoveToOwnLines(uses);
      MoveToOwnFunctions(uses);
    }
    report.data = DataRowsOf(uses);
    report.struct_answers = std::make_unique<std::deque<v1::Answer>>();
    uses = UsesOfHolders(uses, types_, *report.struct_answers);
    report.struct_totals = TotalsOf(uses);
    ASSIGN_OR_RETURN(report.structs, Describe(report.struct_totals, uses, report.sharing));
    return absl::OkStatus();
  }

  // For when nothing was added.
  absl::Status WhyEmpty() const {
    if (!owners_.wants_all() && !has_owned_) {
      return absl::NotFoundError(owners_.WhyNone("an owner", "owner"));
    }
    return types_.wants_all()
               ? absl::OkStatus()
               : absl::NotFoundError(types_.WhyNone("a type", "type") +
                                     "; or --owner NAME, for what a container holds");
  }

 private:
  bool HasWantedOwner(const v1::Answer& answer) {
    return owners_.wants_all() || std::ranges::any_of(OwnersOf(answer), [&](std::string_view name) {
             return owners_.Wants(std::string(name));
           });
  }

  bool IsInWantedType(const v1::Answer& answer) {
    return types_.wants_all() || (HasType(answer) && types_.Wants(answer.type().name())) ||
           std::ranges::any_of(answer.holding().holders(), [&](const auto& holder) {
             return types_.Wants(holder.type().name());
           });
  }

  absl::StatusOr<std::vector<TypeReport>> Describe(const v1::AggregateResponse& totals,
                                                   std::span<const Use> uses,
                                                   std::span<const FalseSharing> sharing) const {
    std::vector<TypeReport> reports;
    for (const std::vector<const Use*>& its_uses : UsesByType(totals, uses, view_.limit)) {
      const v1::TypeTotals& type = totals.types(reports.size());
      ASSIGN_OR_RETURN(const v1::TypeLayout layout, find_layout_(type.type()));
      reports.push_back({type, layout, TypeUsage(layout, its_uses),
                         Advise(layout, its_uses, sharing, view_.line_size)});
    }
    return reports;
  }

  const ReportView& view_;
  const LayoutFinder find_layout_;
  NameFilter types_;
  NameFilter owners_;
  bool has_owned_ = false;
};

}  // namespace

v1::AggregateResponse TotalsOf(std::span<const Use> uses) {
  Aggregator aggregator;
  for (const Use& use : MergeUses(uses, &Use::answer)) aggregator.Add(*use.answer, use.cost);
  return std::move(aggregator).Finish();
}

absl::StatusOr<Report> MakeReport(const ResolvedProfile& profile, ReportView view,
                                  LayoutFinder find_layout) {
  Report report{.profile = &profile, .view = std::move(view)};
  EventReporter reporter(report.view, find_layout);
  for (const EventUses& event : profile.events) RETURN_IF_ERROR(reporter.Add(event, report.events));
  if (report.events.empty()) RETURN_IF_ERROR(reporter.WhyEmpty());
  return report;
}

std::string RecordingsText(const ResolvedProfile& profile) {
  constexpr size_t kMostNamed = 3;
  const std::span<const std::string> all = profile.recordings;
  const std::string named =
      fmt::format("{}", fmt::join(all.first(std::min(all.size(), kMostNamed)), ", "));
  return all.size() > kMostNamed ? fmt::format("{} and {} more", named, all.size() - kMostNamed)
                                 : named;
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
