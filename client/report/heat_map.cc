#include "client/report/heat_map.h"

#include <algorithm>
#include <set>

#include "client/render/layout.h"

namespace typesight {
namespace {

constexpr uint64_t kLinesOfSmallType = 8;
constexpr size_t kMostHeatLines = 48;

uint64_t WidthOf(const v1::MemberTotals& member) { return std::max(1U, member.width()); }

std::set<uint64_t> LinesToShow(const TypeReport& type, uint32_t line_size) {
  std::set<uint64_t> lines;
  if (const uint64_t size = type.layout.type().size(); size <= kLinesOfSmallType * line_size) {
    for (uint64_t line = 0; line * line_size < size; ++line) lines.insert(line);
  }
  for (const v1::MemberTotals& member : type.totals.members()) {
    if (lines.size() >= kMostHeatLines) break;
    lines.insert(
        {member.offset() / line_size, (member.offset() + WidthOf(member) - 1) / line_size});
  }
  return lines;
}

// Where cells begin and end, between `begin` and `end`.
std::set<uint64_t> CutsOf(const TypeReport& type, uint64_t begin, uint64_t end) {
  std::set<uint64_t> cuts = {begin};
  const auto cut_around = [&](uint64_t offset, uint64_t size) {
    if (offset < end && offset + size > begin) {
      cuts.insert({std::max(offset, begin), std::min(offset + size, end)});
    }
  };
  cut_around(0, type.layout.type().size());
  for (const v1::TypeLayout::Field& field : type.layout.fields()) {
    cut_around(field.offset(), BytesOf(field));
  }
  for (const v1::MemberTotals& member : type.totals.members()) {
    cut_around(member.offset(), WidthOf(member));
  }
  return cuts;
}

HeatCell CellAt(const TypeReport& type, uint64_t offset, uint64_t size) {
  HeatCell cell{.offset = offset, .size = size};
  for (const v1::MemberTotals& member : type.totals.members()) {
    if (offset < member.offset() || offset >= member.offset() + WidthOf(member)) continue;
    const double part = static_cast<double>(size) / WidthOf(member);
    cell.weight += part * member.totals().weight();
    cell.loads += part * member.totals().loads();
    cell.stores += part * member.totals().stores();
    if (cell.label.empty() && member.offset() == offset) cell.label = member.member();
  }
  if (const std::optional<int> field = FieldOf(type.layout, offset, "");
      field && cell.label.empty()) {
    cell.is_unused = IsUnused(type.layout.fields(*field));
    cell.label = FieldLabel(type.layout.fields(*field));
  }
  return cell;
}

}  // namespace

std::vector<HeatLine> HeatMapOf(const TypeReport& type, uint32_t line_size) {
  std::vector<HeatLine> map;
  for (const uint64_t number : LinesToShow(type, line_size)) {
    HeatLine& line = map.emplace_back(HeatLine{number});
    const std::set<uint64_t> cuts = CutsOf(type, number * line_size, (number + 1) * line_size);
    for (auto cut = cuts.begin(); std::next(cut) != cuts.end(); ++cut) {
      line.cells.push_back(CellAt(type, *cut, *std::next(cut) - *cut));
    }
  }
  return map;
}

}  // namespace typesight
