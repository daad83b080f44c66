// One page that needs nothing else. Text from a binary reaches it only through Escaped.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_replace.h"
#include "client/render/answer.h"
#include "client/render/layout.h"
#include "client/report/advice_text.h"
#include "client/report/heat_map.h"
#include "client/report/report.h"
#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

constexpr std::string_view kPageStyle =
#include "client/report/page.css.inc"
    ;
constexpr std::string_view kPageScript =
#include "client/report/page.js.inc"
    ;

constexpr int kMembersOnPage = 24;
constexpr size_t kSourcesOnPage = 3;
constexpr uint64_t kFewestColumns = 16;
// A cell below this part of its row has its label on its side.
constexpr uint64_t kNarrowPart = 24;

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(
      Printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

// Each heading sorts its column. One that starts with "#" is over numbers.
std::string SortableTable(std::initializer_list<std::string_view> headings, std::string_view rows) {
  std::string head;
  for (const std::string_view heading : headings) {
    const bool is_number = heading.starts_with('#');
    head += fmt::format("<th{}><button>{}</button></th>", is_number ? " class=number" : "",
                        heading.substr(is_number ? 1 : 0));
  }
  return fmt::format(
      "<div class=scroll><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n",
      head, rows);
}

std::string NumberCell(uint64_t key, std::string_view text) {
  return fmt::format("<td class=number data-key={}>{}</td>", key, text);
}

std::string Sentences(const std::vector<std::string>& sentences) {
  std::string items;
  for (const std::string& sentence : sentences) {
    items += fmt::format("<li>{}</li>", Escaped(sentence));
  }
  return items.empty() ? "" : "<ul>" + items + "</ul>\n";
}

class EventPage {
 public:
  EventPage(const EventReport& report, size_t number, uint32_t line_size)
      : report_(report), number_(number), line_size_(line_size) {}

  std::string Write() const {
    std::string html = fmt::format(
        "<section><h2>{} <small>{}{}</small></h2>\n", Escaped(report_.event->name),
        Counted(report_.totals.total().samples(), "sample"),
        report_.event->is_approximate
            ? ", approximate: the event skids, so the instruction before each sample is blamed"
            : "");
    for (const std::string& note : NotesOn(report_)) {
      html += fmt::format("<p>{}</p>\n", Escaped(note));
    }
    html += TypeTable() + Sharing();
    for (size_t type = 0; type < report_.types.size(); ++type) html += TypeCard(type);
    return html + "</section>\n";
  }

 private:
  std::string Share(double weight) const {
    return Percent(weight, report_.totals.total().weight());
  }

  std::string FigureCells(const v1::Totals& totals) const {
    const std::string bar = fmt::format("<i class=bar style='--part:{:.3f}'></i>",
                                        Fraction(totals.weight(), report_.totals.total().weight()));
    return NumberCell(totals.weight(), bar + Share(totals.weight())) +
           NumberCell(totals.samples(), Grouped(totals.samples())) +
           NumberCell(totals.loads(), totals.loads() == 0 ? "" : Share(totals.loads())) +
           NumberCell(totals.stores(), totals.stores() == 0 ? "" : Share(totals.stores()));
  }

  std::string TypeTable() const {
    std::string rows;
    for (int n = 0; n < report_.totals.types_size(); ++n) {
      const v1::TypeTotals& type = report_.totals.types(n);
      std::string name = Escaped(type.type().name());
      if (std::cmp_less(n, report_.types.size())) {
        name = fmt::format("<a href=#type-{}-{}>{}</a>", number_, n, name);
      }
      rows += fmt::format("<tr><td class=code>{}</td>{}{}<td class=code>{}</td></tr>\n", name,
                          FigureCells(type.totals()),
                          NumberCell(type.type().size(), Grouped(type.type().size())),
                          Escaped(MemberLabel(type.members(0))));
    }
    for (const v1::UntypedTotals& untyped : report_.totals.untyped()) {
      rows += fmt::format("<tr class=quiet><td class=code>{}</td>{}{}<td></td></tr>\n",
                          UntypedName(untyped.outcome(), untyped.kind()),
                          FigureCells(untyped.totals()), NumberCell(0, ""));
    }
    return SortableTable(
        {"Type", "#Share", "#Samples", "#Loads", "#Stores", "#Bytes", "Hottest member"}, rows);
  }

  std::string Sharing() const {
    std::vector<std::string> sentences;
    sentences.reserve(report_.sharing.size());
    for (const FalseSharing& pair : report_.sharing) {
      sentences.push_back(DescribeSharing(pair, line_size_));
    }
    return sentences.empty()
               ? ""
               : "<article><h3>False sharing</h3>" + Sentences(sentences) + "</article>\n";
  }

  std::string TypeCard(size_t number) const {
    const TypeReport& type = report_.types[number];
    return fmt::format(
        "<article id=type-{}-{}><h3><span class=code>{}</span> <small>{} of the event, "
        "{}</small></h3>\n{}{}{}</article>\n",
        number_, number, Escaped(type.totals.type().name()), Share(type.totals.totals().weight()),
        Counted(type.totals.type().size(), "byte"), HeatMap(type), AdviceBox(type),
        MemberTable(type));
  }

  std::string HeatCellHtml(const HeatCell& cell, uint64_t columns, uint64_t hottest) const {
    const char* shape = cell.size * kNarrowPart < columns ? " narrow" : "";
    std::string title =
        fmt::format("{} +{}, {}", cell.label, cell.offset, Counted(cell.size, "byte"));
    if (cell.weight == 0) {
      return fmt::format("<div class='cell{}{}' style='--span:{}' title='{}'><b>{}</b></div>",
                         shape, cell.is_unused ? " unused" : "", cell.size, Escaped(title),
                         cell.is_unused ? "" : Escaped(cell.label));
    }
    title += fmt::format(": loads {}, stores {}", Share(cell.loads), Share(cell.stores));
    // The root keeps a warm member visible beside a very hot one.
    const double heat = std::sqrt(Fraction(cell.weight, hottest));
    return fmt::format(
        "<div class='cell warm{}{}' style='--span:{};--heat:{:.3f};--loads:{:.3f}' "
        "title='{}'><b>{}</b><span>{}</span></div>",
        shape, heat > 0.65 ? " hot" : "", cell.size, heat,
        Fraction(cell.loads, static_cast<double>(cell.loads) + cell.stores), Escaped(title),
        Escaped(cell.label), Share(cell.weight));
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
        "<div class=scroll><div class=map style='--line:{}'>{}</div></div>\n"
        "<p class=legend>One row is a cache line. <i class=heat></i> cold to hot "
        "<i class=loads></i> loads <i class=stores></i> stores <i class=unused></i> unused</p>\n",
        columns, html);
  }

  std::string AdviceBox(const TypeReport& type) const {
    std::string findings = Sentences(Findings(type));
    if (!type.advice.proposal) return findings;
    std::string order;
    for (const v1::TypeLayout::Field& field : type.advice.proposal->layout.fields()) {
      order += fmt::format("{:>6}  {}  {}\n", fmt::format("+{}", field.offset()),
                           Escaped(FieldLabel(field)), Escaped(field.type()));
    }
    return fmt::format(
        "<div class=advice><p>{}</p>{}<details><summary>Proposed "
        "order</summary><pre>{}</pre><p>{}</p></details></div>\n",
        Escaped(Recommendation(type, line_size_)), findings, order, kReorderCaveat);
  }

  std::string SourceList(std::span<const SourceUse> sources) const {
    std::string html;
    for (const SourceUse& source : sources.first(std::min(sources.size(), kSourcesOnPage))) {
      html += fmt::format("<div title='{}'>{} <span class=quiet>{} {}</span></div>",
                          Escaped(source.file), Escaped(ShortSource(source)),
                          Escaped(source.function), Share(source.weight));
    }
    return html;
  }

  std::string MemberTable(const TypeReport& type) const {
    std::string rows;
    for (int n = 0; n < std::min(type.totals.members_size(), kMembersOnPage); ++n) {
      const v1::MemberTotals& member = type.totals.members(n);
      const uint64_t latency = MeanLatency(member.totals());
      rows += fmt::format(
          "<tr><td class=code>{}</td>{}{}{}<td class=code>{}</td></tr>\n",
          Escaped(MemberLabel(member)), NumberCell(member.offset(), OffsetLabel(member)),
          FigureCells(member.totals()), NumberCell(latency, latency == 0 ? "" : Grouped(latency)),
          SourceList(type.usage.SourcesOf(member)));
    }
    const std::string_view latency = report_.totals.total().latency() != 0 ? "#Latency" : "";
    return SortableTable(
        {"Member", "#Offset", "#Share", "#Samples", "#Loads", "#Stores", latency, "Source"}, rows);
  }

  const EventReport& report_;
  size_t number_;
  uint32_t line_size_;
};

std::string GapsHtml(const ResolvedProfile& profile) {
  std::string rows;
  for (const Gap& gap : profile.gaps) {
    rows += fmt::format(
        "<tr><td class=code>{}</td>{}<td class=code>{}</td><td>{}</td><td>{}</td></tr>\n",
        Escaped(gap.binary), NumberCell(std::lround(gap.share * 1e9), Percent(gap.share, 1)),
        gap.build_id, Escaped(gap.reason), Escaped(gap.way_out));
  }
  if (rows.empty()) return "";
  return fmt::format("<section><h2>Missing binaries and debug information</h2>{}</section>\n",
                     SortableTable({"Binary", "#Share", "Build-id", "Reason", "Try"}, rows));
}

}  // namespace

std::string HtmlReport(const Report& report) {
  std::string body;
  for (size_t n = 0; n < report.events.size(); ++n) {
    body += EventPage(report.events[n], n, report.view.line_size).Write();
  }
  const ResolvedProfile& profile = *report.profile;
  return fmt::format(
      R"(<!doctype html>
<html lang=en>
<meta charset=utf-8>
<meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>typesight report</title>
<style>
{}</style>
<main>
<h1>typesight report <small>{} read{}</small></h1>
{}{}</main>
<script>
{}</script>
)",
      kPageStyle, Counted(profile.samples, "sample"),
      profile.lost == 0 ? "" : fmt::format(", {} lost while recording", Grouped(profile.lost)),
      body, GapsHtml(profile), kPageScript);
}

}  // namespace typesight
