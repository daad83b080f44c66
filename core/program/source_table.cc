#include "core/program/source_table.h"

#include "core/base/byte_stream.h"

namespace typesight {

Outcome FrameFinder::Find(Address address) {
  frames_.clear();
  const SourceBlock* block = BlockAt(address);
  if (block == nullptr) {
    const Symbol* symbol = image_.SymbolAt(address);
    if (symbol == nullptr || symbol->kind != SymbolKind::kFunction) return Outcome::kNoSymbol;
    frames_.push_back({&image_.names.text[Raw(symbol->name)]});
    return Outcome::kOk;
  }

  Row row = RowAt(*block, address);
  bool is_partial = block->is_partial != 0;
  while (row.call != 0) {
    ByteReader site(source_.packed_calls.subspan(row.call));
    const uint64_t distance = site.Unsigned();
    const uint64_t callee = site.Unsigned();
    AddFrame(&source_.names.text[callee], row);
    is_partial |= callee == Raw(StringId::kEmpty);  // Its name is in a missing alt file.
    row.file = site.Unsigned();
    row.line = site.Unsigned();
    row.column = site.Unsigned();
    row.call = distance == 0 ? 0 : row.call - distance;
  }
  const StringTable& owner = block->is_symbol != 0 ? image_.names : source_.names;
  AddFrame(&owner.text[Raw(block->function)], row);
  return is_partial ? Outcome::kNoDebugInfo : Outcome::kOk;
}

// In a large batch the block is one of the next few, so the search widens from there.
const SourceBlock* FrameFinder::BlockAt(Address address) {
  std::span<const SourceBlock> ahead = source_.blocks.subspan(blocks_passed_);
  size_t reach = 1;
  while (reach < ahead.size() && ahead[reach - 1].begin <= address) reach *= 2;
  ahead = ahead.first(std::min(reach, ahead.size()));
  blocks_passed_ +=
      std::ranges::upper_bound(ahead, address, {}, &SourceBlock::begin) - ahead.begin();
  if (blocks_passed_ == 0) return nullptr;
  const SourceBlock& block = source_.blocks[blocks_passed_ - 1];
  return address - block.begin < block.size ? &block : nullptr;
}

FrameFinder::Row FrameFinder::RowAt(const SourceBlock& block, Address address) const {
  ByteReader rows(source_.packed_rows.subspan(block.rows));
  Row row;
  for (uint64_t left = block.row_count, at = block.begin; left > 0; --left) {
    const uint64_t head = rows.Unsigned();
    at += head >> 2;
    if (at > address) break;
    row.line += rows.Signed();
    row.column = rows.Unsigned();
    if ((head & SourceTable::kHasFile) != 0) row.file = rows.Unsigned();
    if ((head & SourceTable::kHasCall) != 0) row.call += rows.Signed();
  }
  return row;
}

void FrameFinder::AddFrame(const char* function, const Row& row) {
  Frame& frame = frames_.emplace_back();
  frame.function = function;
  frame.file = &source_.names.text[Raw(source_.files[row.file])];
  frame.line = row.line;
  frame.column = row.column;
}

}  // namespace typesight
