#include "core/program/source_table.h"

#include "core/base/byte_stream.h"

namespace typesight {

Outcome SourceTable::FramesAt(const Image& image, Address address,
                              std::vector<Frame>& frames) const {
  const SourceBlock* block = LastAtOrBefore(blocks, address, &SourceBlock::begin);
  if (block == nullptr || address - block->begin >= block->size) {
    const Symbol* symbol = image.SymbolAt(address);
    if (symbol == nullptr || symbol->kind != SymbolKind::kFunction) return Outcome::kNoSymbol;
    frames.push_back({&image.names.text[Raw(symbol->name)]});
    return Outcome::kOk;
  }

  ByteReader rows(packed_rows.subspan(block->rows));
  uint64_t file = 0;
  uint64_t call = 0;
  uint32_t line = 0;
  uint32_t column = 0;
  for (uint64_t left = block->row_count, at = block->begin; left > 0; --left) {
    const uint64_t head = rows.Unsigned();
    at += head >> 2;
    if (at > address) break;
    line += rows.Signed();
    column = rows.Unsigned();
    if ((head & kHasFile) != 0) file = rows.Unsigned();
    if ((head & kHasCall) != 0) call += rows.Signed();
  }

  bool is_partial = block->is_partial != 0;
  while (call != 0) {
    ByteReader site(packed_calls.subspan(call));
    const uint64_t distance = site.Unsigned();
    frames.push_back({&names.text[site.Unsigned()], &names.text[Raw(files[file])], line, column});
    is_partial |= *frames.back().function == '\0';  // Its name is in a missing alt file.
    file = site.Unsigned();
    line = site.Unsigned();
    column = site.Unsigned();
    call = distance == 0 ? 0 : call - distance;
  }
  const StringTable& owner = block->is_symbol != 0 ? image.names : names;
  frames.push_back(
      {&owner.text[Raw(block->function)], &names.text[Raw(files[file])], line, column});
  return is_partial ? Outcome::kNoDebugInfo : Outcome::kOk;
}

}  // namespace typesight
