#include "client/report/data_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "absl/strings/str_replace.h"
#include "client/render/short_names.h"
#include "client/render/text.h"
#include "core/profile/advice/aggregate.h"

namespace typesight {
namespace {

using Part = DataRow::Part;

constexpr size_t kMostPartsShown = 6;
constexpr std::string_view kSeveral = "(one of several)";
// These say something even where they are all of a row. The types of scalars do not.
constexpr auto kTellingParts = std::to_array<std::string_view>(
    {"buckets", "control bytes", "hashes", "keys", "links", "reference counts"});

std::string OwnName(std::string_view name) { return ShortName(WithoutKeyword(name)); }

// "Book.asks or bids"
std::string NameOfOwners(const v1::Answer& answer) {
  std::string text;
  std::string holder;
  for (const std::string_view owner : OwnersOf(answer)) {
    const std::string name = OwnName(owner);
    const bool has_same_holder = !holder.empty() && name.starts_with(holder);
    text += (text.empty() ? "" : " or ") + name.substr(has_same_holder ? holder.size() : 0);
    holder = name.substr(0, name.rfind('.') + 1);
  }
  return text;
}

Part& PartNamed(std::vector<Part>& parts, std::string_view name) {
  const auto found = std::ranges::find(parts, name, &Part::name);
  return found != parts.end() ? *found : parts.emplace_back(Part{std::string(name)});
}

void SortParts(std::vector<Part>& parts) {
  std::ranges::sort(parts, [](const Part& a, const Part& b) {
    return a.totals.weight() != b.totals.weight() ? a.totals.weight() > b.totals.weight()
                                                  : a.name < b.name;
  });
  for (Part& part : parts) SortParts(part.members);
}

// Where an answer's samples go.
struct Placement {
  DataRow::Kind kind = DataRow::Kind::kStruct;
  std::string name;
  std::string part;
  const v1::Holding::Holder* holder = nullptr;  // The struct that the row or the part is.
};

std::optional<Placement> PlacementOf(const v1::Answer& answer) {
  const auto& holders = answer.holding().holders();
  const std::string& container_part = answer.holding().container_part();
  const bool has_owner = !answer.owner_type().empty();
  if (!HasType(answer)) {
    if (!has_owner) return std::nullopt;
    return Placement{DataRow::Kind::kOwner, NameOfOwners(answer), "of no known type"};
  }
  // An element has a member of its own, and is not the struct that the container is a member of.
  const bool is_in_node = !holders.empty() && KeyOf(holders[0].type()) != KeyOf(answer.type());
  if (!holders.empty() && (!has_owner || (container_part.empty() && !is_in_node))) {
    return Placement{DataRow::Kind::kStruct, OwnName(holders[0].type().name()),
                     HasOnlyType(answer) ? std::string(kSeveral) : holders[0].member(),
                     &holders[0]};
  }
  Placement placement = {has_owner ? DataRow::Kind::kOwner : DataRow::Kind::kUnowned,
                         has_owner ? NameOfOwners(answer) : OwnName(answer.type().name())};
  if (!has_owner && answer.member().empty() && !container_part.empty() && !HasOnlyType(answer)) {
    placement.name = "a container";
  }
  if (HasOnlyType(answer)) {
    placement.part = kSeveral;
  } else if (is_in_node && !OwnersOf(answer).front().starts_with(holders[0].type().name() + ".")) {
    placement.holder = &holders[0];
    placement.part = OwnName(holders[0].type().name());
  } else {
    placement.part = is_in_node               ? "bookkeeping"
                     : container_part.empty() ? OwnName(answer.type().name())
                                              : container_part;
  }
  return placement;
}

class RowSums {
 public:
  // All of `uses` have one answer.
  void Add(std::span<const Use* const> uses) {
    const v1::Answer& answer = *uses.front()->answer;
    const std::optional<Placement> placement = PlacementOf(answer);
    if (!placement) return;
    const auto& [kind, name, part_name, holder] = *placement;
    const bool is_struct = kind == DataRow::Kind::kStruct;
    // A vector's own size and its elements are one row.
    Sums& sums = rows_[{kind, absl::StrReplaceAll(name, {{"[]", ""}}),
                        is_struct ? holder->type().layout_hash() : 0}];
    DataRow& row = sums.row;
    row.kind = kind;
    if (name.size() > row.name.size()) row.name = name;
    if (kind == DataRow::Kind::kOwner)
      row.type = std::max(row.type, ShortName(answer.owner_type()));

    Cost cost;
    for (const Use* use : uses) {
      cost += use->cost;
      sums.sources[use->source()] += use->cost.weight;
    }
    AddTo(row.totals, answer, cost);
    Part& part = PartNamed(row.parts, part_name);
    AddTo(part.totals, answer, cost);
    if (holder != nullptr && part.totals.weight() >= sums.weight_of_record) {
      sums.weight_of_record = part.totals.weight();
      row.record = holder->type();
    }
    if (!is_struct && holder != nullptr)
      AddTo(PartNamed(part.members, holder->member()).totals, answer, cost);
    if (is_struct && !answer.owner_type().empty()) {
      AddTo(PartNamed(row.owners, NameOfOwners(answer)).totals, answer, cost);
    }
  }

  std::vector<DataRow> Finish() && {
    std::vector<DataRow> rows;
    for (auto& [key, sums] : rows_) {
      DataRow& row = rows.emplace_back(std::move(sums.row));
      SortParts(row.parts);
      SortParts(row.owners);
      for (const auto& [source, weight] : sums.sources) {
        row.sources.push_back({source, weight});
      }
      std::ranges::stable_sort(row.sources, std::greater(), &SourceUse::weight);
    }
    std::ranges::stable_sort(rows, IsHeavier, &DataRow::totals);
    return rows;
  }

 private:
  struct Sums {
    DataRow row;
    uint64_t weight_of_record = 0;
    std::map<SourceLine, uint64_t> sources;
  };

  std::map<std::tuple<DataRow::Kind, std::string, uint64_t>, Sums> rows_;
};

// Nothing is shown that would be printed as 0.0%.
double LeastWeight(const DataRow& row, uint64_t whole, double least) {
  return std::max(least * static_cast<double>(row.totals.weight()),
                  static_cast<double>(whole) / 2000);
}

std::string ListOf(std::span<const Part> parts, uint64_t whole, double least_weight) {
  std::vector<std::string> texts;
  for (const Part& part : parts.first(std::min(parts.size(), kMostPartsShown))) {
    if (static_cast<double>(part.totals.weight()) < least_weight) break;
    const uint64_t latency = MeanLatency(part.totals);
    const std::string members = ListOf(part.members, whole, least_weight);
    texts.push_back(fmt::format("{} {}{}{}", part.name, Percent(part.totals.weight(), whole),
                                latency == 0 ? "" : " at latency " + Grouped(latency),
                                members.empty() ? "" : " (" + members + ")"));
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

}  // namespace

std::vector<DataRow> DataRowsOf(std::span<const Use> uses) {
  std::vector<std::vector<const Use*>> groups;
  absl::flat_hash_map<const v1::Answer*, size_t> positions;
  for (const Use& use : uses) {
    const auto [position, is_new] = positions.try_emplace(use.answer, groups.size());
    if (is_new) groups.emplace_back();
    groups[position->second].push_back(&use);
  }
  RowSums sums;
  for (const std::vector<const Use*>& group : groups) sums.Add(group);
  return std::move(sums).Finish();
}

std::string WhatItIs(const DataRow& row) {
  if (row.kind == DataRow::Kind::kStruct) return Counted(row.record.size(), "byte");
  if (row.kind == DataRow::Kind::kUnowned) return "(no known owner)";
  return absl::StrReplaceAll(std::string(WithoutKeyword(row.type)),
                             {{"std::", ""}, {" struct ", " "}});
}

std::string PartsText(const DataRow& row, uint64_t whole, double least) {
  const double least_weight = LeastWeight(row, whole, least);
  const Part& first = row.parts.front();
  const bool is_alone =
      row.parts.size() == 1 || static_cast<double>(row.parts[1].totals.weight()) < least_weight;
  const bool is_plain = row.kind != DataRow::Kind::kStruct && is_alone && first.members.empty() &&
                        std::ranges::count(kTellingParts, first.name) == 0 &&
                        (first.name != "bookkeeping" || !row.name.ends_with("[]") ||
                         row.type.find('<') == std::string::npos);
  return is_plain ? "" : ListOf(row.parts, whole, least_weight);
}

std::string OwnersText(const DataRow& row, uint64_t whole, double least) {
  const std::string list = ListOf(row.owners, whole, LeastWeight(row, whole, least));
  return list.empty() ? "" : "via " + list;
}

}  // namespace typesight
