#include "client/report/heat_map.h"

#include <algorithm>
#include <map>
#include <set>

#include "client/render/layout.h"

namespace typesight {
namespace {

constexpr uint64_t kLinesOfSmallType = 8;
constexpr size_t kMostHeatLines = 48;

using WarmCells = std::map<uint64_t, HeatCell>;  // By offset.

// Each has the figures of the members that start there, which are several only in a union or among
// bit-fields. It ends where the next one starts, and with its cache line.
WarmCells WarmCellsOf(const v1::TypeTotals& type, uint32_t line_size) {
  WarmCells cells;
  for (const v1::MemberTotals& member : type.members()) {
    if (member.is_unknown()) continue;
    HeatCell& cell = cells[member.offset()];
    cell.offset = member.offset();
    cell.size = std::max<uint64_t>({cell.size, member.width(), 1});
    cell.label += (cell.label.empty() ? "" : ", ") + member.member();
    cell.weight += member.totals().weight();
    cell.loads += member.totals().loads();
    cell.stores += member.totals().stores();
  }
  for (auto& [offset, cell] : cells) {
    const auto next = cells.upper_bound(offset);
    if (next != cells.end()) cell.size = std::min(cell.size, next->first - offset);
    if (offset < type.type().size()) cell.size = std::min(cell.size, type.type().size() - offset);
    cell.size = std::min<uint64_t>(cell.size, line_size - offset % line_size);
  }
  return cells;
}

std::set<uint64_t> LinesToShow(const TypeReport& type, uint32_t line_size) {
  std::set<uint64_t> lines;
  if (const uint64_t size = type.layout.type().size(); size <= kLinesOfSmallType * line_size) {
    for (uint64_t line = 0; line * line_size < size; ++line) lines.insert(line);
  }
  for (const v1::MemberTotals& member : type.totals.members()) {
    if (lines.size() >= kMostHeatLines) break;
    if (!member.is_unknown()) lines.insert(member.offset() / line_size);
  }
  return lines;
}

// Where cells begin and end, between `begin` and `end`. No field cuts a warm cell.
std::set<uint64_t> CutsOf(const v1::TypeLayout& layout, const WarmCells& warm, uint64_t begin,
                          uint64_t end) {
  std::set<uint64_t> cuts = {begin};
  const auto cut_around = [&](uint64_t offset, uint64_t size) {
    if (offset < end && offset + size > begin) {
      cuts.insert({std::max(offset, begin), std::min(offset + size, end)});
    }
  };
  cut_around(0, layout.type().size());
  for (const v1::TypeLayout::Field& field : layout.fields()) {
    cut_around(field.offset(), BytesOf(field));
  }
  for (auto cell = warm.lower_bound(begin); cell != warm.lower_bound(end); ++cell) {
    cuts.erase(cuts.upper_bound(cell->first), cuts.lower_bound(cell->first + cell->second.size));
    cut_around(cell->first, cell->second.size);
  }
  return cuts;
}

HeatCell CellAt(const v1::TypeLayout& layout, const WarmCells& warm, uint64_t offset,
                uint64_t size) {
  const auto sampled = warm.find(offset);
  HeatCell cell = sampled != warm.end() ? sampled->second : HeatCell{offset, size};
  if (const std::optional<int> field = FieldOf(layout, offset, ""); field && cell.label.empty()) {
    cell.is_unused = IsUnused(layout.fields(*field));
    cell.label = FieldLabel(layout.fields(*field));
  }
  return cell;
}

}  // namespace

std::vector<HeatLine> HeatMapOf(const TypeReport& type, uint32_t line_size) {
  const WarmCells warm = WarmCellsOf(type.totals, line_size);
  std::vector<HeatLine> map;
  for (const uint64_t number : LinesToShow(type, line_size)) {
    HeatLine& line = map.emplace_back(HeatLine{number});
    const std::set<uint64_t> cuts =
        CutsOf(type.layout, warm, number * line_size, (number + 1) * line_size);
    for (auto cut = cuts.begin(); std::next(cut) != cuts.end(); ++cut) {
      line.cells.push_back(CellAt(type.layout, warm, *cut, *std::next(cut) - *cut));
    }
  }
  return map;
}

}  // namespace typesight
