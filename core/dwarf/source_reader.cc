#include "core/dwarf/source_reader.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace typesight {

void SourceReader::BeginUnit(uint64_t line_offset, std::string_view directory) {
  lines_.emplace(sections_, line_offset, directory);
  files_.assign(lines_->file_count(), std::nullopt);
  subroutines_.clear();
  extents_.clear();
  entries_.clear();
  callees_.clear();
}

void SourceReader::EndUnit(bool is_partial) {
  DropFoldedFunctions();
  FlattenExtents();
  lines_->ForEachSequence([&](std::span<const LineRow> rows) { AddSequence(rows, is_partial); });
}

SourceReader::Subroutine SourceReader::AddFunction(std::string_view name, uint32_t line,
                                                   std::span<const AddressRange> ranges) {
  const Subroutine function = subroutines_.size();
  entries_.push_back({ranges.front().begin, line, function});
  return Add({.function = name, .root = function}, ranges);
}

SourceReader::Subroutine SourceReader::AddCall(Subroutine caller, std::string_view callee,
                                               uint64_t file, uint32_t line, uint32_t column,
                                               std::span<const AddressRange> ranges) {
  Origin origin = subroutines_[caller];
  const auto [name, is_new] = callees_.try_emplace(callee.data());
  if (is_new) name->second = Intern(callee);
  part_.calls.push_back({origin.call, name->second, {FileNamed(file), line, column}});
  origin.call = part_.calls.size() - 1;
  return Add(origin, ranges);
}

SourceReader::Subroutine SourceReader::Add(Origin origin, std::span<const AddressRange> ranges) {
  const Subroutine subroutine = subroutines_.size();
  subroutines_.push_back(origin);
  for (const AddressRange& range : ranges) extents_.push_back({range, subroutine});
  return subroutine;
}

StringId SourceReader::FileNamed(uint64_t file) {
  if (file >= files_.size()) return StringId::kEmpty;
  if (!files_[file]) files_[file] = Intern(lines_->PathOf(file));
  return *files_[file];
}

// Functions that the linker folded each have a sequence at their common address, of which the first
// holds. The function that goes with it is the one whose definition is nearest to its first line.
void SourceReader::DropFoldedFunctions() {
  std::ranges::stable_sort(entries_, {}, &Entry::address);
  if (std::ranges::adjacent_find(entries_, {}, &Entry::address) == entries_.end()) return;
  std::vector<bool> is_dropped(subroutines_.size());
  absl::flat_hash_set<Address> seen;
  lines_->ForEachSequence([&](std::span<const LineRow> rows) {
    const auto folded = std::ranges::equal_range(entries_, rows[0].address, {}, &Entry::address);
    if (!seen.insert(rows[0].address).second) return;
    const auto kept = std::ranges::min_element(folded, {}, [&](const Entry& entry) {
      return std::abs(int64_t{entry.line} - rows[0].line);
    });
    for (const Entry& entry : folded) is_dropped[entry.function] = entry.function != kept->function;
  });
  std::erase_if(extents_, [&](const Extent& extent) {
    return is_dropped[subroutines_[extent.subroutine].root];
  });
}

// Leaves the extents in order and without overlaps. Each address goes to the last subroutine that
// claims it, which is the innermost.
void SourceReader::FlattenExtents() {
  std::ranges::sort(extents_, {}, [](const Extent& extent) { return extent.range.begin; });
  std::vector<Extent> flat;
  std::priority_queue<std::pair<Subroutine, Address>> open;  // With their ends.
  Address at = 0;
  for (auto next = extents_.begin(); next != extents_.end() || !open.empty();) {
    if (open.empty()) at = next->range.begin;
    for (; next != extents_.end() && next->range.begin == at; ++next) {
      open.emplace(next->subroutine, next->range.end);
    }
    const auto [subroutine, end] = open.top();
    const Address until = next != extents_.end() ? std::min(end, next->range.begin) : end;
    flat.push_back({{at, until}, subroutine});
    at = until;
    while (!open.empty() && open.top().second <= at) open.pop();
  }
  extents_ = std::move(flat);
}

std::vector<SourceReader::Extent>::const_iterator SourceReader::FirstExtentEndingAfter(
    Address address) const {
  return std::ranges::upper_bound(extents_, address, {},
                                  [](const Extent& extent) { return extent.range.end; });
}

void SourceReader::AddSequence(std::span<const LineRow> rows, bool is_partial) {
  // What the linker discarded starts at 0, and may reach into live code.
  if (!image_.IsCode(rows.front().address)) return;
  const Address end =
      std::min(rows.back().address, image_.SectionAt(rows.front().address)->range.end);
  for (Address at = rows.front().address; at < end;) {
    SourcePart::Run run = RunFrom(at, at + std::min<uint64_t>(end - at, UINT32_MAX));
    run.is_partial = is_partial;
    if (run.function != StringId::kEmpty) AddRows(run, rows);
    at = run.range.end;
  }
}

// The function at `begin`, as far as it goes. It has no name in the padding between functions.
// A symbol's name is preferred, since it tells a function's clones and cold part from it.
SourcePart::Run SourceReader::RunFrom(Address begin, Address limit) {
  SourcePart::Run run = {{begin, limit}};
  const auto stop_at = [&](Address address) { run.range.end = std::min(run.range.end, address); };
  const auto next = std::ranges::upper_bound(image_.symbols, begin, {}, &Symbol::address);
  if (next != image_.symbols.end()) stop_at(next->address);

  auto extent = FirstExtentEndingAfter(begin);
  if (const Symbol* symbol = image_.SymbolAt(begin);
      symbol != nullptr && symbol->kind == SymbolKind::kFunction) {
    stop_at(symbol->address + symbol->size);
    run.function = symbol->name;
    run.is_symbol = true;
  } else if (extent != extents_.end() && extent->range.begin <= begin) {
    const Origin& origin = subroutines_[extent->subroutine];
    Address end = begin;
    for (; extent != extents_.end() && extent->range.begin <= end && end < run.range.end &&
           subroutines_[extent->subroutine].root == origin.root;
         ++extent) {
      end = extent->range.end;
    }
    stop_at(end);
    run.function = Intern(origin.function);
  } else if (extent != extents_.end()) {
    stop_at(extent->range.begin);
  }
  return run;
}

void SourceReader::AddRows(SourcePart::Run& run, std::span<const LineRow> rows) {
  run.first_row = part_.rows.size();
  const LineRow* line = LastAtOrBefore(rows, run.range.begin, &LineRow::address);
  auto extent = FirstExtentEndingAfter(run.range.begin);
  for (Address at = run.range.begin; at < run.range.end;) {
    SourcePart::Row row = {.offset = static_cast<uint32_t>(at - run.range.begin),
                           .position = {FileNamed(line->file), line->line, line->column}};
    Address until = line[1].address;
    if (extent != extents_.end()) {
      const bool is_inside = extent->range.begin <= at;
      if (is_inside) row.call = subroutines_[extent->subroutine].call;
      until = std::min(until, is_inside ? extent->range.end : extent->range.begin);
      if (until == extent->range.end) ++extent;
    }
    if (until == line[1].address) ++line;
    if (row.offset == 0 || row.call != part_.rows.back().call ||
        row.position != part_.rows.back().position) {
      part_.rows.push_back(row);
    }
    at = until;
  }
  run.row_count = part_.rows.size() - run.first_row;
  part_.runs.push_back(run);
}

}  // namespace typesight
