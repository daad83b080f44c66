#include "core/profile/advice/type_usage.h"

#include <algorithm>
#include <tuple>

#include "core/profile/advice/aggregate.h"

namespace typesight {

uint64_t BytesOf(const v1::TypeLayout::Field& field) {
  return field.bit_size() == 0 ? field.size() : (field.first_bit() + field.bit_size() + 7) / 8;
}

std::optional<int> FieldOf(const v1::TypeLayout& layout, uint64_t offset, std::string_view member) {
  // The name tells the arms of a union and neighbouring bit-fields apart. The offset tells a base's
  // member from another of the same name.
  const std::string_view name = member.substr(0, member.find_first_of(".["));
  std::optional<int> named;
  std::optional<int> covering;
  for (int n = 0; n < layout.fields_size(); ++n) {
    const v1::TypeLayout::Field& field = layout.fields(n);
    const bool covers = offset >= field.offset() && offset - field.offset() < BytesOf(field);
    const bool has_name = !name.empty() && field.name() == name;
    if (has_name && covers) return n;
    if (has_name) named = n;
    if (covers) covering = n;
  }
  return named ? named : covering;
}

TypeUsage::TypeUsage(const v1::TypeLayout& layout, std::span<const Use* const> uses)
    : fields(layout.fields_size()) {
  std::map<std::tuple<uint64_t, std::string_view, SourceLine>, uint64_t> weights;
  for (const Use* use : uses) {
    const v1::Answer& answer = *use->answer;
    const std::optional<int> field = FieldOf(layout, answer.offset(), answer.member());
    if (field && !HasOnlyType(answer)) AddTo(fields[*field], answer, use->cost);
    weights[{answer.offset(), answer.member(), use->source()}] += use->cost.weight;
  }
  for (const auto& [key, weight] : weights) {
    const auto& [offset, member, source] = key;
    sources[{offset, member}].push_back({source, weight});
  }
  for (auto& [member, lines] : sources) {
    std::ranges::stable_sort(lines, std::greater(), &SourceUse::weight);
  }
}

std::span<const SourceUse> TypeUsage::SourcesOf(const v1::MemberTotals& member) const {
  const auto found = sources.find({member.offset(), member.member()});
  return found == sources.end() ? std::span<const SourceUse>() : found->second;
}

}  // namespace typesight
