// The reports for programs: JSON and CSV.
#include <fmt/format.h>

#include "client/render/answer.h"
#include "client/render/csv.h"
#include "client/render/json.h"
#include "client/render/layout.h"
#include "client/render/words.h"
#include "client/report/report.h"

namespace typesight {
namespace {

JsonObject TotalsJson(const v1::Totals& totals) {
  JsonObject json;
  json.Add("samples", totals.samples())
      .Add("weight", totals.weight())
      .Add("loads", totals.loads())
      .Add("stores", totals.stores())
      .Add("guessed", totals.guessed());
  if (totals.latency() != 0) {
    json.Add("latency", totals.latency()).Add("latency_samples", totals.latency_samples());
  }
  return json;
}

JsonObject SourceJson(const SourceUse& source) {
  return JsonObject()
      .Add("file", source.file)
      .Add("line", source.line)
      .Add("function", source.function)
      .Add("weight", source.weight);
}

JsonObject AdviceJson(const Advice& advice) {
  JsonObject json;
  json.Add("used_together", JsonList(advice.together, [](const Advice::Company& company) {
             return JsonObject()
                 .Add("function", company.function)
                 .Add("members", company.members)
                 .Add("weight", company.weight)
                 .Add("cache_lines", company.lines);
           }));
  json.Add("mixed_lines", JsonList(advice.mixed, [](const Advice::MixedLine& line) {
             return JsonObject()
                 .Add("cache_line", line.line)
                 .Add("written", line.written)
                 .Add("read_mostly", line.read_mostly);
           }));
  if (!advice.proposal) return json;
  return json.Add("proposal",
                  JsonObject()
                      .Add("cache_lines_before", advice.proposal->lines_before)
                      .Add("cache_lines_after", advice.proposal->lines_after)
                      .Add("size", advice.proposal->layout.type().size())
                      .Add("own_line", advice.proposal->apart)
                      .Add("fields", JsonList(advice.proposal->layout.fields(), FieldJson)));
}

// `detail` is null beyond the view's limit.
JsonObject TypeJson(const v1::TypeTotals& type, const TypeReport* detail) {
  JsonObject json;
  json.Add("type", type.type().name())
      .Add("size", type.type().size())
      .Add("layout_hash", LayoutHash(type.type()))
      .Merge(TotalsJson(type.totals()));
  json.Add("members", JsonList(type.members(), [&](const v1::MemberTotals& member) {
             JsonObject row;
             row.Add("member", member.member())
                 .Add("offset", member.offset())
                 .Add("width", member.width())
                 .AddUnlessEmpty("member_type", member.member_type())
                 .Merge(TotalsJson(member.totals()));
             if (member.is_unknown()) row.Add("unknown", true);
             return detail
                        ? row.Add("sources", JsonList(detail->usage.SourcesOf(member), SourceJson))
                        : row;
           }));
  if (detail) {
    json.Add("fields", JsonList(detail->layout.fields(), FieldJson))
        .Add("advice", AdviceJson(detail->advice));
  }
  return json;
}

JsonObject SharingJson(const FalseSharing& pair) {
  const auto member = [](const v1::Answer& answer) {
    return JsonObject()
        .Add("type", answer.type().name())
        .Add("offset", answer.offset())
        .Add("member", answer.member());
  };
  return JsonObject()
      .Add("written", member(*pair.written))
      .Add("other", member(*pair.other))
      .Add("same_object", pair.is_one_object)
      .Add("cache_lines", pair.lines)
      .Add("samples", pair.count.samples)
      .Add("contended", pair.count.contended);
}

JsonObject RowJson(const Grouping& grouping, const Grouping::Row& row) {
  JsonObject json;
  for (size_t column = 0; column < row.values.size(); ++column) {
    const std::string_view key = Grouping::NameOf(grouping.columns[column]);
    if (const auto* number = std::get_if<uint64_t>(&row.values[column])) json.Add(key, *number);
    if (const auto* text = std::get_if<std::string>(&row.values[column])) json.Add(key, *text);
  }
  return json.Merge(TotalsJson(row.totals));
}

JsonObject PartJson(const DataRow::Part& part) {
  JsonObject json;
  json.Add("name", part.name).Add("weight", part.totals.weight());
  return part.members.empty() ? json : json.Add("members", JsonList(part.members, PartJson));
}

JsonObject DataJson(const DataRow& row) {
  constexpr std::string_view kKinds[] = {"struct", "owner", "unowned"};
  JsonObject json;
  json.Add("name", row.name)
      .Add("kind", kKinds[static_cast<size_t>(row.kind)])
      .AddUnlessEmpty("owner_type", row.type)
      .Merge(TotalsJson(row.totals))
      .Add("parts", JsonList(row.parts, PartJson));
  if (!row.owners.empty()) json.Add("owners", JsonList(row.owners, PartJson));
  return json.Add("sources", JsonList(row.sources, SourceJson));
}

std::vector<JsonObject> TypesJson(const v1::AggregateResponse& totals,
                                  std::span<const TypeReport> details) {
  std::vector<JsonObject> types;
  for (const v1::TypeTotals& type : totals.types()) {
    types.push_back(
        TypeJson(type, types.size() < details.size() ? &details[types.size()] : nullptr));
  }
  return types;
}

JsonObject EventJson(const EventReport& report, const ReportView& view) {
  JsonObject json;
  json.Add("event", report.event->name)
      .Add("approximate", report.event->is_approximate)
      .AddUnlessEmpty("assumed", DescribeAssumption(report.event->assumed))
      .Merge(TotalsJson(report.totals.total()));
  if (!view.sort.empty()) {
    return json.Add("rows", JsonList(report.rows.rows, [&](const Grouping::Row& row) {
                      return RowJson(report.rows, row);
                    }));
  }
  const auto untyped = [](const v1::UntypedTotals& row) {
    return JsonObject()
        .Add("status", Word(row.outcome()))
        .AddUnlessEmpty("kind", Word(row.kind()))
        .Merge(TotalsJson(row.totals()));
  };
  return json.Add("data", JsonList(report.data, DataJson))
      .Add("structs", TypesJson(report.struct_totals, report.structs))
      .Add("types", TypesJson(report.totals, report.raw_types))
      .Add("untyped", JsonList(report.totals.untyped(), untyped))
      .Add("false_sharing", JsonList(report.sharing, SharingJson));
}

}  // namespace

std::string JsonReport(const Report& report) {
  const ResolvedProfile& profile = *report.profile;
  const auto gap_json = [](const Gap& gap) {
    return JsonObject()
        .Add("binary", gap.binary)
        .AddUnlessEmpty("build_id", gap.build_id)
        .Add("status", Word(gap.outcome))
        .Add("reason", gap.reason)
        .AddUnlessEmpty("try", gap.way_out)
        .Add("samples", gap.samples)
        .Add("share", gap.share);
  };
  return JsonObject()
      .Add("samples", profile.samples)
      .Add("lost", profile.lost)
      .Add("events",
           JsonList(report.events,
                    [&](const EventReport& event) { return EventJson(event, report.view); }))
      .Add("missing", JsonList(profile.gaps, gap_json))
      .Line();
}

std::string CsvReport(const Report& report) {
  std::vector<std::string> header = {"event"};
  for (const Grouping::Column column : Grouping::ColumnsFor(report.view.sort)) {
    header.emplace_back(Grouping::NameOf(column));
  }
  header.insert(header.end(), {"share", "samples", "weight", "loads", "stores", "latency",
                               "approximate", "guessed", "latency_samples"});
  std::string text = CsvLine(header);
  for (const EventReport& event : report.events) {
    for (const auto& [values, totals] : event.rows.rows) {
      std::vector<std::string> fields = {event.event->name};
      for (const Grouping::Value& value : values) fields.push_back(ValueText(value));
      fields.push_back(
          fmt::format("{:.6f}", Fraction(totals.weight(), event.totals.total().weight())));
      for (const uint64_t sum :
           {totals.samples(), totals.weight(), totals.loads(), totals.stores(), totals.latency()}) {
        fields.push_back(std::to_string(sum));
      }
      fields.emplace_back(event.event->is_approximate ? "true" : "false");
      fields.push_back(std::to_string(totals.guessed()));
      fields.push_back(std::to_string(totals.latency_samples()));
      text += CsvLine(fields);
    }
  }
  return text;
}

}  // namespace typesight
