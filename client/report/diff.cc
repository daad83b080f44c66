#include "client/report/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/render/answer.h"
#include "client/render/csv.h"
#include "client/render/json.h"
#include "client/render/short_names.h"
#include "client/render/table.h"
#include "client/report/name_filter.h"

namespace typesight {
namespace {

using DiffRows = std::map<std::pair<std::string, std::string>, Difference::Row>;

void AddSide(const EventUses& event, const std::vector<std::string>& types,
             uint64_t Difference::Row::* side, DiffRows& rows, Difference::Row& total) {
  const v1::AggregateResponse totals = TotalsOf(event.uses);
  NameFilter filter(types);
  total.*side = totals.total().weight();
  const auto add = [&](const std::string& type, const std::string& member, const v1::Totals& sums) {
    if (!filter.Wants(type)) return;
    rows.try_emplace({type, member}, Difference::Row{type, member}).first->second.*side +=
        sums.weight();
  };
  for (const v1::TypeTotals& type : totals.types()) {
    for (const v1::MemberTotals& member : type.members()) {
      add(type.type().name(), member.member(), member.totals());
    }
  }
  for (const v1::UntypedTotals& untyped : totals.untyped()) {
    add(UntypedName(untyped.outcome(), untyped.kind()), "", untyped.totals());
  }
}

Difference CompareEvent(const EventUses& before, const EventUses& after,
                        const std::vector<std::string>& types) {
  Difference difference{.event = before.name,
                        .is_approximate = before.is_approximate || after.is_approximate};
  DiffRows rows;
  AddSide(before, types, &Difference::Row::before, rows, difference.total);
  AddSide(after, types, &Difference::Row::after, rows, difference.total);
  for (auto& [key, row] : rows) difference.rows.push_back(std::move(row));
  std::ranges::stable_sort(difference.rows, std::greater(), [](const Difference::Row& row) {
    return std::max(row.before, row.after) - std::min(row.before, row.after);
  });
  return difference;
}

// "cycles:u" and "cycles:P" count the same thing.
std::string_view WithoutModifiers(std::string_view event) {
  const size_t colon = event.rfind(':');
  const bool has_modifiers =
      colon != std::string_view::npos &&
      event.find_first_not_of("ukhpPGHS", colon + 1) == std::string_view::npos;
  return has_modifiers ? event.substr(0, colon) : event;
}

std::string EventList(const ResolvedProfile& profile) {
  std::string list;
  for (const EventUses& event : profile.events) list += (list.empty() ? "" : ", ") + event.name;
  return list.empty() ? "no samples" : list;
}

// As a share of all the weight before.
double Change(const Difference& difference, const Difference::Row& row) {
  return Fraction(static_cast<double>(row.after) - row.before, difference.total.before);
}

std::string EventDiffText(const Difference& difference, size_t limit, const Painter& paint) {
  TextTable table("rrrll");
  table.AddHeading({"CHANGE", "BEFORE", "AFTER", "TYPE", "MEMBER"});
  const auto figures = [&](const Difference::Row& row, const std::string& type) -> Cells {
    return {fmt::format("{:+.1f}%", 100 * Change(difference, row)),
            Percent(row.before, difference.total.before),
            Percent(row.after, difference.total.before),
            {type, Style::kType},
            {row.member, Style::kMember}};
  };
  table.AddHeading(figures(difference.total, "(all)"));
  for (size_t n = 0; n < std::min(limit, difference.rows.size()); ++n) {
    table.Add(figures(difference.rows[n], ShortName(difference.rows[n].type)));
  }
  return fmt::format("{}{}: each figure is a share of all the weight before\n\n{}",
                     paint(Style::kHeading, difference.event),
                     difference.is_approximate ? ", approximate" : "", table.Render(paint));
}

}  // namespace

absl::StatusOr<std::vector<Difference>> Compare(const ResolvedProfile& before,
                                                const ResolvedProfile& after,
                                                const std::vector<std::string>& types) {
  std::vector<Difference> differences;
  for (const EventUses& event : before.events) {
    auto match = std::ranges::find(after.events, event.name, &EventUses::name);
    if (match == after.events.end() && before.events.size() == 1) {
      match =
          std::ranges::find(after.events, WithoutModifiers(event.name),
                            [](const EventUses& other) { return WithoutModifiers(other.name); });
    }
    if (match != after.events.end()) differences.push_back(CompareEvent(event, *match, types));
  }
  if (!differences.empty()) return differences;
  return absl::InvalidArgumentError(
      fmt::format("the profiles have no event in common: one has {}, and the other {}.\n  try: "
                  "record both with the same -e",
                  EventList(before), EventList(after)));
}

std::string TextDiff(const std::vector<Difference>& differences, size_t limit,
                     const Painter& paint) {
  std::string text;
  for (const Difference& difference : differences) {
    text += (text.empty() ? "" : "\n") + EventDiffText(difference, limit, paint);
  }
  return text;
}

std::string JsonDiff(const std::vector<Difference>& differences) {
  const auto event_json = [](const Difference& difference) {
    const auto figures = [&](const Difference::Row& row) {
      return JsonObject()
          .Add("before", row.before)
          .Add("after", row.after)
          .Add("change", Change(difference, row));
    };
    return JsonObject()
        .Add("event", difference.event)
        .Add("approximate", difference.is_approximate)
        .Merge(figures(difference.total))
        .Add("rows", JsonList(difference.rows, [&](const Difference::Row& row) {
               return JsonObject()
                   .Add("type", row.type)
                   .Add("member", row.member)
                   .Merge(figures(row));
             }));
  };
  return JsonObject().Add("events", JsonList(differences, event_json)).Line();
}

std::string CsvDiff(const std::vector<Difference>& differences) {
  std::string text = CsvLine({"event", "type", "member", "before", "after", "change"});
  for (const Difference& difference : differences) {
    for (const Difference::Row& row : difference.rows) {
      text += CsvLine({difference.event, row.type, row.member, std::to_string(row.before),
                       std::to_string(row.after), fmt::format("{:.6f}", Change(difference, row))});
    }
  }
  return text;
}

}  // namespace typesight
