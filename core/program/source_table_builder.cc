#include "core/program/source_table_builder.h"

#include <algorithm>
#include <utility>

#include "core/base/byte_stream.h"

namespace typesight {
namespace {

// More makes the table smaller and look-ups slower.
constexpr size_t kRowsPerBlock = 16;

}  // namespace

void SourceTableBuilder::Absorb(const SourcePart& part) {
  part_ = &part;
  part_calls_.assign(part.calls.size(), 0);
  part_files_.clear();
  part_names_.clear();
  for (const SourcePart::Run& run : part.runs) {
    if (!run_starts_.insert(run.range.begin).second) continue;
    for (auto rest = std::span(part.rows).subspan(run.first_row, run.row_count); !rest.empty();) {
      const auto rows = rest.first(std::min(rest.size(), kRowsPerBlock));
      rest = rest.subspan(rows.size());
      PackBlock(run, rows, rest.empty() ? run.range.end : run.range.begin + rest.front().offset);
    }
  }
}

void SourceTableBuilder::PackBlock(const SourcePart::Run& run,
                                   std::span<const SourcePart::Row> rows, Address end) {
  const Address begin = run.range.begin + rows.front().offset;
  blocks_.push_back({.begin = begin,
                     .size = static_cast<uint32_t>(end - begin),
                     .function = run.is_symbol ? run.function : NameOf(run.function),
                     .rows = static_cast<uint32_t>(packed_rows_.size()),
                     .row_count = static_cast<uint16_t>(rows.size()),
                     .is_symbol = run.is_symbol,
                     .is_partial = run.is_partial});
  ByteWriter writer(packed_rows_);
  SourcePart::Row last = {.offset = rows.front().offset};
  for (const SourcePart::Row& row : rows) {
    const bool has_file = row.position.file != last.position.file;
    const bool has_call = row.call != last.call;
    writer.Unsigned(uint64_t{row.offset - last.offset} << 2 |
                    (has_file ? SourceTable::kHasFile : 0) |
                    (has_call ? SourceTable::kHasCall : 0));
    writer.Signed(int64_t{row.position.line} - last.position.line);
    writer.Unsigned(row.position.column);
    if (has_file) writer.Unsigned(FileOf(row.position.file));
    if (has_call) writer.Signed(int64_t{CallOf(row.call)} - part_calls_[last.call]);
    last = row;
  }
}

uint32_t SourceTableBuilder::CallOf(uint32_t call) {
  if (call == 0 || part_calls_[call] != 0) return part_calls_[call];
  const SourcePart::Call& source = part_->calls[call];
  const uint32_t outer = CallOf(source.outer);
  const uint32_t position = packed_calls_.size();
  ByteWriter writer(packed_calls_);
  writer.Unsigned(outer == 0 ? 0 : position - outer);
  writer.Unsigned(Raw(NameOf(source.callee)));
  writer.Unsigned(FileOf(source.site.file));
  writer.Unsigned(source.site.line);
  writer.Unsigned(source.site.column);
  return part_calls_[call] = position;
}

uint32_t SourceTableBuilder::FileOf(StringId file) {
  const auto [known, is_new] = part_files_.try_emplace(file);
  if (is_new) {
    const StringId name = NameOf(file);
    known->second = file_numbers_.try_emplace(name, files_.size()).first->second;
    if (known->second == files_.size()) files_.push_back(name);
  }
  return known->second;
}

StringId SourceTableBuilder::NameOf(StringId name) {
  const auto [known, is_new] = part_names_.try_emplace(name);
  if (is_new) known->second = names_.Intern(part_->names[name]);
  return known->second;
}

SourceTable SourceTableBuilder::Finish() && {
  std::ranges::stable_sort(blocks_, {}, &SourceBlock::begin);
  Address covered_until = 0;
  std::erase_if(blocks_, [&](const SourceBlock& block) {
    if (block.begin < covered_until) return true;
    covered_until = block.begin + block.size;
    return false;
  });
  return {Table(std::move(blocks_)), Table(std::move(packed_rows_)),
          Table(std::move(packed_calls_)), Table(std::move(files_)), std::move(names_).Finish()};
}

}  // namespace typesight
