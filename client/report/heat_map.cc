#include "client/report/heat_map.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "client/render/layout.h"

namespace typesight {
namespace {

constexpr uint64_t kLinesOfSmallType = 8;
constexpr size_t kMostHeatLines = 48;

using WarmCells = std::map<uint64_t, HeatCell>;  // By offset.

// An array that is indexed is warm all along, as far as its field goes.
uint64_t ExtentOf(const v1::TypeLayout& layout, const v1::MemberTotals& member) {
  const std::optional<int> field = FieldOf(layout, member.offset(), member.member());
  if (!field || member.member() != layout.fields(*field).name() + "[]") return member.width();
  const uint64_t end = layout.fields(*field).offset() + layout.fields(*field).size();
  return std::max<uint64_t>(member.width(), end - std::min(end, member.offset()));
}

// Each has the figures of the members that start there, which are several only in a union or among
// bit-fields. It ends where the next one starts.
WarmCells WarmCellsOf(const TypeReport& type) {
  WarmCells cells;
  for (const v1::MemberTotals& member : type.totals.members()) {
    if (member.is_unknown()) continue;
    HeatCell& cell = cells[member.offset()];
    cell.offset = member.offset();
    cell.size = std::max<uint64_t>({cell.size, ExtentOf(type.layout, member), 1});
    cell.label += (cell.label.empty() ? "" : ", ") + member.member();
    cell.weight += member.totals().weight();
    cell.loads += member.totals().loads();
    cell.stores += member.totals().stores();
  }
  const uint64_t size = type.totals.type().size();
  for (auto& [offset, cell] : cells) {
    const auto next = cells.upper_bound(offset);
    if (next != cells.end()) cell.size = std::min(cell.size, next->first - offset);
    if (offset < size) cell.size = std::min(cell.size, size - offset);
  }
  return cells;
}

// The one that covers the offset, or else the next.
WarmCells::const_iterator WarmCellFrom(const WarmCells& warm, uint64_t offset) {
  const auto after = warm.upper_bound(offset);
  const bool is_covered =
      after != warm.begin() && offset - std::prev(after)->first < std::prev(after)->second.size;
  return is_covered ? std::prev(after) : after;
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
  for (auto cell = WarmCellFrom(warm, begin); cell != warm.lower_bound(end); ++cell) {
    cuts.erase(cuts.upper_bound(std::max(begin, cell->first)),
               cuts.lower_bound(cell->first + cell->second.size));
    cut_around(cell->first, cell->second.size);
  }
  return cuts;
}

HeatCell CellAt(const v1::TypeLayout& layout, const WarmCells& warm, uint64_t offset,
                uint64_t size) {
  const auto sampled = WarmCellFrom(warm, offset);
  HeatCell cell =
      sampled != warm.end() && sampled->first <= offset ? sampled->second : HeatCell{offset};
  cell.is_continuation = std::exchange(cell.offset, offset) != offset;
  cell.size = size;
  if (const std::optional<int> found = FieldOf(layout, offset, ""); found && cell.label.empty()) {
    const v1::TypeLayout::Field& field = layout.fields(*found);
    const auto inside = warm.lower_bound(field.offset());
    cell.is_unused = IsUnused(field);
    cell.label = FieldLabel(field);
    cell.is_continuation =
        cell.weight == 0 &&
        (offset != field.offset() ||
         (inside != warm.end() && inside->first < field.offset() + field.size()));
  }
  return cell;
}

}  // namespace

std::vector<HeatLine> HeatMapOf(const TypeReport& type, uint32_t line_size) {
  const WarmCells warm = WarmCellsOf(type);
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
