#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "client/render/answer.h"
#include "client/render/layout.h"
#include "client/render/short_names.h"
#include "client/render/table.h"
#include "client/report/advice_text.h"
#include "client/report/report.h"
#include "client/report/untyped.h"
#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

constexpr size_t kPageWidth = 100;
constexpr size_t kShareWidth = 8;  // With the gap after it.
constexpr size_t kLatencyWidth = 9;
constexpr size_t kNarrowestName = 20;
constexpr size_t kWidestName = 32;
constexpr size_t kWidestType = 36;
constexpr double kNotablePart = 0.02;  // Of its row.
constexpr double kNotableOwner = 0.1;
constexpr double kVisibleShare = 0.0005;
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

  bool has_latency() const { return whole_.latency() != 0; }

 private:
  const v1::Totals& whole_;
};

class EventWriter {
 public:
  EventWriter(const EventReport& report, const Report& whole, const Painter& paint)
      : report_(report),
        profile_(*whole.profile),
        view_(whole.view),
        paint_(paint),
        figures_(report.totals.total()) {}

  std::string Write() const {
    std::string text = paint_(Style::kHeading, report_.event->name) + ": " +
                       Counted(report_.totals.total().samples(), "sample");
    if (report_.event->is_approximate) {
      text += ", approximate (the event skids, so the instruction before is blamed)";
    }
    text += "\n";
    for (const std::string& note : NotesOn(report_)) text += Paragraph(note, 0, Style::kDim);
    if (!view_.sort.empty()) return text + "\n" + Rows();
    if (view_.types.empty())
      return text + Untyped() + "\n" + Overview() + BriefAdvice() + Sharing();
    for (const TypeReport& type : report_.structs) text += "\n" + InFull(type);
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

  // Each line is painted alone, since a newline is not printable.
  std::string Paragraph(const std::string& text, size_t indent, Style style = Style::kPlain) const {
    if (text.find_first_not_of(' ') == std::string::npos) return "";
    const std::string wrapped = Wrapped(Printable(text), kPageWidth, indent);
    std::string lines;
    for (const auto line : absl::StrSplit(wrapped, '\n', absl::SkipEmpty())) {
      lines += paint_(style, {line.data(), line.size()}) + "\n";
    }
    return lines;
  }

  std::string Untyped() const {
    std::string text = Paragraph(UntypedHeadline(report_), 0);
    for (const auto& [weight, why, way_out] : UntypedReasons(report_, profile_)) {
      text += Paragraph(fmt::format("{:>7}  {}", figures_.Share(weight), why), 9);
      if (!way_out.empty()) text += Paragraph("         try: " + way_out, 14, Style::kDim);
    }
    return text + Paragraph(OwnerHint(report_, profile_), 0);
  }

  // To fit, it gives up the function's scope, and then the function.
  static std::string Where(const SourceUse& source, size_t width) {
    const std::string place = ShortSource(source);
    const std::string function = BareFunctionName(source.function);
    if (place.empty() || function.empty()) return Elided(place + function, width);
    for (const std::string& name : {function, function.substr(function.rfind(':') + 1)}) {
      if (DisplayWidth(place) + 1 + DisplayWidth(name) <= width)
        return fmt::format("{} {}", place, name);
    }
    return Elided(place, width);
  }

  // The three columns of names share the page, and the last gives way first.
  std::string Overview() const {
    const auto notable = std::ranges::partition_point(report_.data, [&](const DataRow& row) {
      return &row == report_.data.data() ||
             Fraction(row.totals.weight(), report_.totals.total().weight()) >= kVisibleShare;
    });
    const std::span<const DataRow> rows(
        report_.data.data(), std::min<size_t>(notable - report_.data.begin(), view_.limit));
    if (rows.empty()) return "No sample has a type or an owner.\n";
    const auto lead = [&](const std::string& share, const std::string& latency) {
      return figures_.has_latency() ? Cells{share, latency} : Cells{share};
    };
    const size_t indent = figures_.has_latency() ? kShareWidth + kLatencyWidth : kShareWidth;
    size_t name_width = kNarrowestName;
    size_t type_width = kNarrowestName;
    for (const DataRow& row : rows) {
      if (row.kind == DataRow::Kind::kUnowned) continue;
      name_width = std::clamp(DisplayWidth(row.name), name_width, kWidestName);
      type_width =
          std::clamp(DisplayWidth(WhatItIs(row)), type_width, kWidestType + kShareWidth - indent);
    }
    const size_t where_width = kPageWidth - indent - name_width - type_width - 4;

    TextTable table(figures_.has_latency() ? "rrlll" : "rlll");
    table.AddHeading(lead(" SHARE", "LATENCY") + Cells{"DATA", "IS", "WHERE"});
    for (const DataRow& row : rows) {
      const uint64_t latency = MeanLatency(row.totals);
      table.Add(lead(figures_.Share(row.totals.weight()), latency == 0 ? "" : Grouped(latency)) +
                Cells{{Elided(row.name, name_width), Style::kMember},
                      {Elided(WhatItIs(row), type_width), Style::kType},
                      Where(row.sources.front(), where_width)});
    }
    const std::vector<std::string> lines = table.Lines(paint_);
    std::string text = lines.front();
    for (size_t n = 0; n < rows.size(); ++n) text += lines[n + 1] + Remarks(rows[n], indent + 2);
    if (const size_t more = report_.data.size() - rows.size(); more != 0) {
      text += Paragraph(
          fmt::format("{:{}}and {}{}", "", indent, Counted(more, "more row"),
                      rows.size() == view_.limit ? ": see --limit" : " of under 0.05% each"),
          0, Style::kDim);
    }
    return text;
  }

  std::string Remarks(const DataRow& row, size_t indent) const {
    const uint64_t whole = report_.totals.total().weight();
    std::vector<std::string> remarks = {PartsText(row, whole, kNotablePart),
                                        OwnersText(row, whole, kNotableOwner)};
    for (size_t n = 0; !view_.owners.empty() && n < std::min(row.sources.size(), kBriefLines);
         ++n) {
      remarks.push_back(fmt::format("{:>6} at {}", figures_.Share(row.sources[n].weight),
                                    Where(row.sources[n], kPageWidth)));
    }
    std::string text;
    for (const std::string& remark : remarks) {
      text += Paragraph(std::string(indent, ' ') + remark, indent, Style::kDim);
    }
    return text;
  }

  std::string BriefAdvice() const {
    std::string text;
    for (const TypeReport& type : report_.structs) {
      if (!type.advice.proposal ||
          type.totals.totals().weight() < kAdvisedShare * report_.totals.total().weight()) {
        continue;
      }
      text += Paragraph(fmt::format("  {}: {}", ShortName(type.layout.type().name()),
                                    Recommendation(type, view_.line_size)),
                        4);
    }
    return text.empty()
               ? ""
               : Heading("Layout advice") + text +
                     paint_(Style::kDim, "  --type NAME shows the layout and the reasons.") + "\n";
  }

  std::string Sharing() const {
    std::string text;
    for (size_t n = 0; n < std::min(report_.sharing.size(), view_.limit); ++n) {
      text += Paragraph("  " + DescribeSharing(report_.sharing[n], view_.line_size), 4);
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
                                BareFunctionName(source.function)});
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

  static std::string KeyText(Grouping::Column column, const Grouping::Value& value) {
    const std::string text = ValueText(value);
    if (column == Grouping::Column::kSourceLine) return text.substr(text.rfind('/') + 1);
    return ShortName(text);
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
      table.Add(figures_.Of(row.totals) + KeyCells([&](size_t column) {
                  return KeyText(grouping.columns[column], row.values[column]);
                }));
    }
    if (grouping.rows.size() > view_.limit) {
      table.Add(More(grouping.rows.size() - view_.limit, "row"));
    }
    return table.Render(paint_);
  }

  const EventReport& report_;
  const ResolvedProfile& profile_;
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
    const std::string way_out = Wrapped("  try: " + Printable(gap.way_out), kPageWidth, 7);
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
    parts.push_back(EventWriter(event, report, paint).Write());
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
  // A flat table is often piped on, and starts with its event.
  const std::string title =
      report.view.sort.empty() ? paint(Style::kHeading, RecordingsText(profile)) + "\n" : "";
  return fmt::format("{}{}", title, fmt::join(parts, "\n"));
}

}  // namespace typesight
