#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "client/render/answer.h"
#include "client/render/layout.h"
#include "client/render/table.h"
#include "client/report/advice_text.h"
#include "client/report/report.h"
#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

constexpr int kBriefMembers = 6;
constexpr size_t kBriefLines = 10;
constexpr size_t kSourcesOfMember = 3;
constexpr double kAdvisedShare = 0.01;

// The columns of figures that every table has. Shares are of the event's whole weight.
class Figures {
 public:
  explicit Figures(const v1::Totals& whole) : whole_(whole) {}

  std::string alignments() const { return has_latency() ? "rrrrr" : "rrrr"; }

  Cells Headings() const {
    return Cells{"SHARE", "SAMPLES", "LOADS", "STORES"} +
           (has_latency() ? Cells{"LATENCY"} : Cells{});
  }

  Cells Of(const v1::Totals& part, Style style = Style::kPlain) const {
    if (part.samples() == 0 && part.weight() == 0) return Cells(alignments().size());
    const auto share = [&](uint64_t weight) { return weight == 0 ? "" : Share(weight); };
    Cells cells = {{Share(part.weight()), style},
                   {Grouped(part.samples()), style},
                   {share(part.loads()), style},
                   {share(part.stores()), style}};
    if (has_latency()) {
      cells.emplace_back(part.latency() == 0 ? "" : Grouped(MeanLatency(part)), style);
    }
    return cells;
  }

  std::string Share(uint64_t weight) const { return Percent(weight, whole_.weight()); }

 private:
  bool has_latency() const { return whole_.latency() != 0; }

  const v1::Totals& whole_;
};

class EventWriter {
 public:
  EventWriter(const EventReport& report, const ReportView& view, const Painter& paint)
      : report_(report), view_(view), paint_(paint), figures_(report.totals.total()) {}

  std::string Write() const {
    std::string text = paint_(Style::kHeading, report_.event->name) + ": " +
                       Counted(report_.totals.total().samples(), "sample");
    if (report_.event->is_approximate) {
      text += ", approximate (the event skids, so the instruction before each sample is blamed)";
    }
    for (const std::string& note : NotesOn(report_)) text += "\n" + paint_(Style::kDim, note);
    text += "\n\n";
    if (!view_.sort.empty()) return text + Rows();
    if (view_.types.empty()) return text + Overview() + BriefAdvice() + Sharing();
    for (const TypeReport& type : report_.types) {
      text += (&type == report_.types.data() ? "" : "\n") + InFull(type);
    }
    return text + Sharing();
  }

 private:
  std::string Heading(std::string_view title) const {
    return "\n" + paint_(Style::kHeading, title) + "\n";
  }

  // Says what a limit left out.
  Cells More(size_t count, std::string_view noun) const {
    return figures_.Of({}) +
           Cells{{fmt::format("and {}: see --limit", Counted(count, fmt::format("more {}", noun))),
                  Style::kDim}};
  }

  std::string Overview() const {
    TextTable table(figures_.alignments() + "l");
    table.AddHeading(figures_.Headings() + Cells{"TYPE AND MEMBER"});
    for (const TypeReport& type : report_.types) AddBrief(type.totals, table);
    if (const size_t more = report_.totals.types_size() - report_.types.size(); more != 0) {
      table.Add(More(more, "type"));
    }
    if (!report_.types.empty() && !report_.totals.untyped().empty()) table.Add({});
    for (const v1::UntypedTotals& untyped : report_.totals.untyped()) {
      table.Add(figures_.Of(untyped.totals()) +
                Cells{{UntypedName(untyped.outcome(), untyped.kind()), Style::kDim}});
    }
    return table.Render(paint_);
  }

  void AddBrief(const v1::TypeTotals& type, TextTable& table) const {
    table.Add(
        figures_.Of(type.totals(), Style::kHeading) +
        Cells{{fmt::format("{} ({})", type.type().name(), Counted(type.type().size(), "byte")),
               Style::kType}});
    for (int n = 0; n < std::min(type.members_size(), kBriefMembers); ++n) {
      const v1::MemberTotals& member = type.members(n);
      if (member.member().empty() && type.members_size() == 1) break;
      table.Add(figures_.Of(member.totals()) +
                Cells{{fmt::format("  {:<6} {}", OffsetLabel(member), MemberLabel(member)),
                       Style::kMember}});
    }
  }

  std::string BriefAdvice() const {
    std::string text;
    for (const TypeReport& type : report_.types) {
      if (!type.advice.proposal ||
          type.totals.totals().weight() < kAdvisedShare * report_.totals.total().weight()) {
        continue;
      }
      text += fmt::format("  {}: {}\n", paint_(Style::kType, type.layout.type().name()),
                          Printable(Recommendation(type, view_.line_size)));
    }
    return text.empty()
               ? ""
               : Heading("Layout advice") + text +
                     paint_(Style::kDim, "  --type NAME shows the layout and the reasons.") + "\n";
  }

  std::string Sharing() const {
    std::string text;
    for (size_t n = 0; n < std::min(report_.sharing.size(), view_.limit); ++n) {
      text += "  " + Printable(DescribeSharing(report_.sharing[n], view_.line_size)) + "\n";
    }
    return text.empty() ? "" : Heading("False sharing") + text;
  }

  std::string InFull(const TypeReport& type) const {
    ExtraColumns figures{figures_.alignments(), figures_.Headings()};
    for (const v1::Totals& field : type.usage.fields) figures.cells.push_back(figures_.Of(field));
    return LayoutText(type.layout, view_.line_size, paint_, figures) + Sources(type) +
           FullAdvice(type);
  }

  std::string Sources(const TypeReport& type) const {
    TextTable table(figures_.alignments() + "llrll");
    table.AddHeading(figures_.Headings() +
                     Cells{"OFFSET", "MEMBER", "SHARE", "SOURCE", "FUNCTION"});
    for (const v1::MemberTotals& member : type.totals.members()) {
      Cells start = figures_.Of(member.totals()) +
                    Cells{OffsetLabel(member), {MemberLabel(member), Style::kMember}};
      const std::span<const SourceUse> sources = type.usage.SourcesOf(member);
      for (const SourceUse& source : sources.first(std::min(sources.size(), kSourcesOfMember))) {
        table.Add(start + Cells{figures_.Share(source.weight), ShortSource(source),
                                std::string(source.function)});
        start = Cells(start.size());
      }
    }
    return Heading("Members, and the lines that touch them") + table.Render(paint_, "  ");
  }

  std::string FullAdvice(const TypeReport& type) const {
    if (type.layout.fields().empty() || type.layout.is_union()) return "";
    std::string text = Heading("Layout advice");
    for (const std::string& finding : Findings(type)) text += "  " + Printable(finding) + "\n";
    if (!type.advice.proposal) {
      return text + "  No order was found that touches fewer cache lines.\n";
    }
    return text + fmt::format("  {}\n  {}\n\nProposed {}",
                              Printable(Recommendation(type, view_.line_size)),
                              paint_(Style::kDim, kReorderCaveat),
                              LayoutText(type.advice.proposal->layout, view_.line_size, paint_));
  }

  Cells KeyCells(absl::FunctionRef<Cell(size_t column)> cell) const {
    Cells cells;
    for (size_t column = 0; column < report_.rows.columns.size(); ++column) {
      if (report_.rows.columns[column] != Grouping::Column::kLayoutHash) {
        cells.push_back(cell(column));
      }
    }
    return cells;
  }

  std::string Rows() const {
    const Grouping& grouping = report_.rows;
    TextTable table(figures_.alignments() + std::string(grouping.columns.size(), 'l'));
    table.AddHeading(figures_.Headings() + KeyCells([&](size_t column) {
                       return absl::AsciiStrToUpper(
                           std::string(Grouping::NameOf(grouping.columns[column])));
                     }));
    for (size_t n = 0; n < std::min(grouping.rows.size(), view_.limit); ++n) {
      const Grouping::Row& row = grouping.rows[n];
      table.Add(figures_.Of(row.totals) +
                KeyCells([&](size_t column) { return ValueText(row.values[column]); }));
    }
    if (grouping.rows.size() > view_.limit) {
      table.Add(More(grouping.rows.size() - view_.limit, "row"));
    }
    return table.Render(paint_);
  }

  const EventReport& report_;
  const ReportView& view_;
  const Painter& paint_;
  Figures figures_;
};

}  // namespace

std::string GapsText(const ResolvedProfile& profile, const Painter& paint) {
  if (profile.gaps.empty()) return "";
  double cost = 0;
  std::string ways_out;
  TextTable table("rlll");
  for (const Gap& gap : profile.gaps) {
    cost += gap.share;
    if (std::cmp_greater_equal(&gap - profile.gaps.data(), kBriefLines)) continue;
    const std::string way_out = fmt::format("  try: {}\n", Printable(gap.way_out));
    if (!gap.way_out.empty() && ways_out.find(way_out) == std::string::npos) ways_out += way_out;
    table.Add({Percent(gap.share, 1),
               gap.binary,
               {gap.build_id, Style::kDim},
               {gap.reason, Style::kProblem}});
  }
  if (profile.gaps.size() > kBriefLines) {
    table.Add(
        {"",
         {fmt::format("and {} more, which --format json lists", profile.gaps.size() - kBriefLines),
          Style::kDim}});
  }
  return fmt::format(
      "{}\n{}{}",
      paint(Style::kHeading,
            fmt::format("Missing binaries and debug information cost {} of the profile",
                        Percent(cost, 1))),
      table.Render(paint, "  "), ways_out);
}

std::string TextReport(const Report& report, const Painter& paint) {
  const ResolvedProfile& profile = *report.profile;
  std::vector<std::string> parts;
  parts.reserve(report.events.size());
  for (const EventReport& event : report.events) {
    parts.push_back(EventWriter(event, report.view, paint).Write());
  }
  if (parts.empty()) {
    parts.push_back(fmt::format("Nothing to report: {} read, none selected.\n",
                                Counted(profile.samples, "sample")));
  }
  if (!profile.gaps.empty()) parts.push_back(GapsText(profile, paint));
  if (profile.lost != 0) {
    parts.push_back(fmt::format(
        "{} lost while recording.\n  try: perf record with a larger -m, or a lower -F\n",
        Counted(profile.lost, "sample")));
  }
  return fmt::format("{}", fmt::join(parts, "\n"));
}

}  // namespace typesight
