#include <fmt/format.h>

#include <map>

#include "client/cli/queries/addresses.h"
#include "client/cli/queries/query_commands.h"
#include "client/cli/session/terminal.h"
#include "client/render/json.h"
#include "client/render/table.h"
#include "client/render/words.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

// The sum of several replies.
struct Tally {
  v1::GetStatsResponse binary;
  uint64_t total = 0;
  std::map<v1::Outcome, uint64_t> outcomes;
  std::map<v1::MemoryKind, uint64_t> kinds;
  std::map<v1::Evidence, uint64_t> evidence;
};

absl::Status Count(const Client& client, const v1::AddressGroup& group, Tally& tally) {
  v1::GetStatsRequest request;
  *request.mutable_form() = group.form();
  request.set_build_id(group.build_id());
  *request.mutable_addresses() = group.addresses();
  ASSIGN_OR_RETURN(tally.binary, client.Ask<v1::GetStatsResponse>(request));
  const v1::Counts& counts = tally.binary.counts();
  tally.total += counts.total();
  for (const auto& row : counts.outcomes()) tally.outcomes[row.outcome()] += row.count();
  for (const auto& row : counts.kinds()) tally.kinds[row.kind()] += row.count();
  for (const auto& row : counts.evidence()) tally.evidence[row.evidence()] += row.count();
  return absl::OkStatus();
}

absl::Status CountBatch(const Client& client, const AddressBatch& batch, Tally& tally) {
  for (const BadAddress& bad : batch.bad) {
    ++tally.total;
    ++tally.outcomes[bad.outcome];
  }
  if (batch.group.addresses().empty()) return absl::OkStatus();
  return client.ForEachBatch(
      batch.group, [&](const v1::AddressGroup& part) { return Count(client, part, tally); });
}

std::string TallyText(const Tally& tally, std::string_view counted) {
  TextTable table("lrr");
  const auto add = [&](int depth, auto key, uint64_t count) {
    table.Add({std::string(2 * depth, ' ').append(Word(key)), Grouped(count),
               Percent(count, tally.total)});
  };
  table.AddHeading({"STATUS", "COUNT", "SHARE"});
  for (const auto& [outcome, outcome_count] : tally.outcomes) {
    add(0, outcome, outcome_count);
    if (outcome != v1::OUTCOME_OK) continue;
    for (const auto& [kind, kind_count] : tally.kinds) {
      add(1, kind, kind_count);
      if (kind != v1::MEMORY_KIND_DATA) continue;
      for (const auto& [evidence, count] : tally.evidence) add(2, evidence, count);
    }
  }
  table.AddHeading({std::string(counted), Grouped(tally.total)});
  std::string text = table.Render(StandardPainter());
  if (const v1::GetStatsResponse& binary = tally.binary; binary.index_size() != 0) {
    text += fmt::format("\nThe index has {}, {}, {} and {} in {:.1f} MiB.\n",
                        Counted(binary.instructions(), "instruction"),
                        Counted(binary.functions(), "function"), Counted(binary.units(), "unit"),
                        Counted(binary.types(), "type"), binary.index_size() / 1048576.0);
    text +=
        fmt::format("The analysis reached one of its limits at {}, and calls those ambiguous.\n",
                    Counted(binary.capped_accesses(), "memory instruction"));
  }
  return text;
}

std::string TallyJson(const Tally& tally) {
  const auto by_word = [](const auto& counts) {
    JsonObject json;
    for (const auto& [key, count] : counts) json.Add(Word(key), count);
    return json;
  };
  return JsonObject()
      .Add("total", tally.total)
      .Add("statuses", by_word(tally.outcomes))
      .Add("kinds", by_word(tally.kinds))
      .Add("evidence", by_word(tally.evidence))
      .Add("instructions", tally.binary.instructions())
      .Add("functions", tally.binary.functions())
      .Add("units", tally.binary.units())
      .Add("types", tally.binary.types())
      .Add("index_size", tally.binary.index_size())
      .Add("capped", tally.binary.capped_accesses())
      .Line();
}

}  // namespace

absl::Status RunStats(const QueryOptions& options) {
  ASSIGN_OR_RETURN(const auto session, Session::Open(options.session));
  ASSIGN_OR_RETURN(const Target target, session->Require(options.target));
  const bool whole_binary = options.addresses.empty();
  Tally tally;
  if (whole_binary) {
    RETURN_IF_ERROR(Count(session->client(), target.NewRequest<v1::AddressGroup>(), tally));
  } else {
    RETURN_IF_ERROR(ForEachAddressBatch(options, *session, target, [&](const AddressBatch& batch) {
      return CountBatch(session->client(), batch, tally);
    }));
  }
  Print(options.format == Format::kText
            ? TallyText(tally, whole_binary ? "memory instructions" : "addresses")
            : TallyJson(tally));
  return absl::OkStatus();
}

}  // namespace typesight
