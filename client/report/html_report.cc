// One page that needs nothing else.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "client/render/answer.h"
#include "client/render/layout.h"
#include "client/render/short_names.h"
#include "client/report/advice_text.h"
#include "client/report/heat_map.h"
#include "client/report/html.h"
#include "client/report/report.h"
#include "client/report/untyped.h"
#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

constexpr double kPartOnPage = 0.01;  // Of its row.
constexpr size_t kSourcesOnPage = 3;
constexpr uint64_t kFewestColumns = 16;
// A cell below this part of its row has its label on its side.
constexpr uint64_t kNarrowPart = 24;

using Rows = std::vector<std::string>;

class EventPage {
 public:
  EventPage(const Report& whole, size_t number)
      : report_(whole.events[number]),
        profile_(*whole.profile),
        number_(number),
        line_size_(whole.view.line_size) {}

  std::string Write() const {
    std::string html = fmt::format(
        "<section><h2>{} <small>{}{}</small></h2>\n", Escaped(report_.event->name),
        Counted(report_.totals.total().samples(), "sample"),
        report_.event->is_approximate
            ? ", approximate: the event skids, so the instruction before each sample is blamed"
            : "");
    html += Notes() + DataTable() + Sharing();
    for (size_t type = 0; type < report_.structs.size(); ++type) html += TypeCard(type);
    return html + OtherStructs() + RawTypes() + "</section>\n";
  }

 private:
  uint64_t whole() const { return report_.totals.total().weight(); }
  std::string Share(double weight) const { return Percent(weight, whole()); }
  bool has_latency() const { return report_.totals.total().latency() != 0; }
  std::string_view latency_heading() const { return has_latency() ? "#Latency" : ""; }

  std::string FigureCells(const v1::Totals& totals) const {
    const std::string bar =
        fmt::format("<i class=bar style='--part:{:.3f}'></i>", Fraction(totals.weight(), whole()));
    const uint64_t latency = MeanLatency(totals);
    return NumberCell(totals.weight(), bar + Share(totals.weight())) +
           NumberCell(totals.samples(), Grouped(totals.samples())) +
           NumberCell(totals.stores(), totals.stores() == 0 ? "" : Share(totals.stores())) +
           (has_latency() ? NumberCell(latency, latency == 0 ? "" : Grouped(latency)) : "");
  }

  std::string Notes() const {
    std::string html;
    for (const auto& [weight, why, way_out] : UntypedReasons(report_, profile_)) {
      html += fmt::format(
          "<li><b>{}</b> {}.{}</li>", Share(weight), Escaped(why),
          way_out.empty() ? "" : " <span class=quiet>Try: " + Escaped(way_out) + ".</span>");
    }
    if (!html.empty())
      html = fmt::format("<p><b>{}</b></p><ul>{}</ul>", UntypedHeadline(report_), html);
    std::vector<std::string> notes = NotesOn(report_);
    notes.push_back(OwnerHint(report_, profile_));
    for (const std::string& note : notes) {
      if (!note.empty()) html += fmt::format("<p>{}</p>", Escaped(note));
    }
    return html.empty() ? "" : "<div class=notes>" + html + "</div>\n";
  }

  // To the struct's card, if it has one.
  std::string Linked(const v1::TypeSummary& type, const std::string& html) const {
    const auto card = std::ranges::find(report_.structs, KeyOf(type), [](const TypeReport& some) {
      return KeyOf(some.totals.type());
    });
    if (card == report_.structs.end()) return html;
    return fmt::format("<a href=#type-{}-{}>{}</a>", number_, card - report_.structs.begin(), html);
  }

  std::string DataTable() const {
    Rows rows;
    for (const DataRow& row : report_.data) {
      std::string remarks;
      for (const std::string& remark :
           {PartsText(row, whole(), kPartOnPage), OwnersText(row, whole(), kPartOnPage)}) {
        if (!remark.empty()) remarks += fmt::format("<div class=quiet>{}</div>", Escaped(remark));
      }
      rows.push_back(fmt::format("<tr><td>{}</td>{}<td>{}{}</td><td>{}</td></tr>",
                                 Linked(row.record, Code(row.name)), FigureCells(row.totals),
                                 Code(WhatItIs(row)), remarks,
                                 SourceHtml(row.sources.front(), "")));
    }
    if (rows.empty()) return "<p>No sample has a type or an owner.</p>\n";
    return SortableTable(std::to_array<std::string_view>({"Data", "#Share", "#Samples", "#Stores",
                                                          latency_heading(), "Is", "Where"}),
                         rows);
  }

  std::string TypeTable(const v1::AggregateResponse& totals, size_t first) const {
    Rows rows;
    for (const v1::TypeTotals& type : totals.types() | std::views::drop(first)) {
      rows.push_back(fmt::format("<tr><td>{}</td>{}{}</tr>", Code(ShortName(type.type().name())),
                                 FigureCells(type.totals()),
                                 NumberCell(type.type().size(), Grouped(type.type().size()))));
    }
    for (const v1::UntypedTotals& untyped : totals.untyped()) {
      rows.push_back(fmt::format("<tr class=quiet><td>{}</td>{}{}</tr>",
                                 Code(UntypedName(untyped.outcome(), untyped.kind())),
                                 FigureCells(untyped.totals()), NumberCell(0, "")));
    }
    return SortableTable(std::to_array<std::string_view>({"Type", "#Share", "#Samples", "#Stores",
                                                          latency_heading(), "#Bytes"}),
                         rows);
  }

  std::string OtherStructs() const {
    const size_t more = report_.struct_totals.types_size() - report_.structs.size();
    if (more == 0) return "";
    return fmt::format(
        "<article><h3>{} <small>A higher --limit draws them too.</small></h3>{}</article>\n",
        Counted(more, "colder struct"), TypeTable(report_.struct_totals, report_.structs.size()));
  }

  std::string RawTypes() const {
    return fmt::format("<details class=raw><summary>By raw type</summary>{}</details>\n",
                       TypeTable(report_.totals, 0));
  }

  std::string Sharing() const {
    std::vector<std::string> sentences;
    sentences.reserve(report_.sharing.size());
    for (const FalseSharing& pair : report_.sharing) {
      sentences.push_back(DescribeSharing(pair, line_size_));
    }
    return sentences.empty()
               ? ""
               : "<article><h3>False sharing</h3>" + Bullets(sentences) + "</article>\n";
  }

  std::string TypeCard(size_t number) const {
    const TypeReport& type = report_.structs[number];
    return fmt::format(
        "<article id=type-{}-{}><h3>{} <small>{} of the event, wherever it lives; {}</small></h3>\n"
        "{}{}{}</article>\n",
        number_, number, Code(ShortName(type.totals.type().name())),
        Share(type.totals.totals().weight()), Counted(type.totals.type().size(), "byte"),
        HeatMap(type), AdviceBox(type), MemberTable(type));
  }

  std::string HeatCellHtml(const HeatCell& cell, uint64_t columns, uint64_t hottest) const {
    const char* shape = cell.size * kNarrowPart < columns ? " narrow" : "";
    std::string title =
        fmt::format("{} +{}, {}", cell.label, cell.offset, Counted(cell.size, "byte"));
    // A cell runs from the right, so that a name loses its start and not its end.
    const std::string label = cell.is_unused || cell.is_continuation
                                  ? ""
                                  : fmt::format("<bdi>{}</bdi>", Escaped(cell.label));
    if (cell.weight == 0) {
      return fmt::format("<div class='cell{}{}' style='--span:{}' title='{}'><b>{}</b></div>",
                         shape, cell.is_unused ? " unused" : "", cell.size, Escaped(title), label);
    }
    title += fmt::format(": loads {}, stores {}", Share(cell.loads), Share(cell.stores));
    // The root keeps a warm member visible beside a very hot one. The colours in the middle of the
    // scale are left out, since neither dark nor light text can be read on them.
    const double root = std::sqrt(Fraction(cell.weight, hottest));
    const bool is_hot = root > 0.65;
    return fmt::format(
        "<div class='cell warm{}{}' style='--span:{};--heat:{:.3f};--loads:{:.3f}' "
        "title='{}'><b>{}</b><span>{}</span></div>",
        shape, is_hot ? " hot" : "", cell.size, is_hot ? 0.6 + 0.4 * root : 0.55 * root,
        Fraction(cell.loads, static_cast<double>(cell.loads) + cell.stores), Escaped(title), label,
        cell.is_continuation ? "" : Share(cell.weight));
  }

  std::string HeatMap(const TypeReport& type) const {
    const std::vector<HeatLine> map = HeatMapOf(type, line_size_);
    uint64_t hottest = 0;
    uint64_t columns = kFewestColumns;  // A small type is drawn larger.
    for (const HeatLine& line : map) {
      for (const HeatCell& cell : line.cells) {
        hottest = std::max(hottest, cell.weight);
        columns = std::max(columns, cell.offset % line_size_ + cell.size);
      }
    }
    std::string html;
    uint64_t next = 0;
    const auto skip_to = [&](uint64_t number) {
      if (number > next) {
        html += fmt::format("<div class=gap>{} not shown</div>",
                            Counted(number - next, "colder cache line"));
      }
      next = number + 1;
    };
    for (const HeatLine& line : map) {
      skip_to(line.number);
      html += fmt::format("<div class=line><div class=offset>+{}</div>", line.number * line_size_);
      for (const HeatCell& cell : line.cells) html += HeatCellHtml(cell, columns, hottest);
      html += "</div>\n";
    }
    skip_to((type.layout.type().size() + line_size_ - 1) / line_size_);
    return fmt::format(
        "<div class=map style='--line:{}'>{}</div>\n"
        "<p class=legend>One row is a cache line. <i class=heat></i> cold to hot "
        "<i class=loads></i> loads <i class=stores></i> stores <i class=unused></i> unused</p>\n",
        columns, html);
  }

  std::string AdviceBox(const TypeReport& type) const {
    std::string findings = Bullets(Findings(type));
    if (!type.advice.proposal) return findings;
    std::string order;
    for (const std::string& line :
         Declarations(type.advice.proposal->layout, type.advice.proposal->apart, line_size_)) {
      order += Escaped(line) + "\n";
    }
    return fmt::format(
        "<div class=advice><p>{}</p>{}<details><summary>Proposed order</summary>"
        "<button class=copy>Copy</button><pre>{}</pre><p>{}</p></details></div>\n",
        Escaped(Recommendation(type, line_size_)), findings, order, kReorderCaveat);
  }

  static std::string SourceHtml(const SourceUse& source, std::string_view share) {
    return fmt::format("<div title='{}'>{} <span class=quiet>{} {}</span></div>",
                       Escaped(source.file), Escaped(ShortSource(source)),
                       Code(BareFunctionName(source.function)), share);
  }

  std::string SourceList(std::span<const SourceUse> sources) const {
    std::string html;
    for (const SourceUse& source : sources.first(std::min(sources.size(), kSourcesOnPage))) {
      html += SourceHtml(source, Share(source.weight));
    }
    return html;
  }

  std::string MemberTable(const TypeReport& type) const {
    Rows rows;
    for (const v1::MemberTotals& member : type.totals.members()) {
      rows.push_back(fmt::format("<tr><td>{}</td>{}{}<td>{}</td></tr>", Code(MemberLabel(member)),
                                 NumberCell(member.offset(), OffsetLabel(member)),
                                 FigureCells(member.totals()),
                                 SourceList(type.usage.SourcesOf(member))));
    }
    return SortableTable(std::to_array<std::string_view>({"Member", "#Offset", "#Share", "#Samples",
                                                          "#Stores", latency_heading(), "Source"}),
                         rows);
  }

  const EventReport& report_;
  const ResolvedProfile& profile_;
  size_t number_;
  uint32_t line_size_;
};

std::string GapsHtml(const ResolvedProfile& profile) {
  Rows rows;
  for (const Gap& gap : profile.gaps) {
    rows.push_back(
        fmt::format("<tr><td>{}<div class='quiet id'>{}</div></td>{}<td>{}</td><td>{}</td></tr>",
                    Code(gap.binary), gap.build_id,
                    NumberCell(std::lround(gap.share * 1e9), Percent(gap.share, 1)),
                    Escaped(gap.reason), Escaped(gap.way_out)));
  }
  if (rows.empty()) return "";
  return fmt::format(
      "<section><h2>Missing binaries and debug information</h2>{}</section>\n",
      SortableTable(std::to_array<std::string_view>({"Binary", "#Share", "Reason", "Try"}), rows));
}

}  // namespace

std::string HtmlReport(const Report& report) {
  const ResolvedProfile& profile = *report.profile;
  std::string body = fmt::format(
      "<header><h1>{} <small>{} read{}</small></h1>\n"
      "<input type=search placeholder='Find data, a member or a file' aria-label=Find></header>\n"
      "<p id=found class=quiet role=status></p>\n",
      Escaped(RecordingsText(profile)), Counted(profile.samples, "sample"),
      profile.lost == 0 ? "" : fmt::format(", {} lost while recording", Grouped(profile.lost)));
  for (size_t n = 0; n < report.events.size(); ++n) body += EventPage(report, n).Write();
  return Page("typesight: " + RecordingsText(profile), body + GapsHtml(profile));
}

}  // namespace typesight
