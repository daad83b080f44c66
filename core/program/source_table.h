// Where in the source each instruction comes from: its line, and the calls inlined around it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/address.h"
#include "core/base/string_table.h"
#include "core/base/table.h"
#include "core/program/answer.h"
#include "core/program/image.h"

namespace typesight {

// A function, and a place in it. The strings are never null and live as long as the tables. They
// are pointers so that frames cost no strlen, and can be told apart without reading them.
struct Frame {
  const char* function = "";  // Raw.
  const char* file = "";      // Empty if it is not known.
  uint32_t line = 0;          // 0 where the compiler made the code up.
  uint32_t column = 0;
};

// A stretch of one function, with few enough rows to be searched by decoding them.
//
// Each row is some LEB128 numbers that change a state, which starts at zero:
//   (address delta << 2 | has file << 1 | has call), line delta, column, [file], [call delta]
struct SourceBlock {
  Address begin = 0;
  uint32_t size = 0;
  StringId function = StringId::kEmpty;
  uint32_t rows = 0;  // Where they start in SourceTable::packed_rows.
  uint16_t row_count = 0;
  uint8_t is_symbol = 0;   // The function's name is the image's.
  uint8_t is_partial = 0;  // The split unit that tells of its inlined calls is missing.
};

// Immutable, and so thread-safe.
struct SourceTable {
  static constexpr uint64_t kHasCall = 1;
  static constexpr uint64_t kHasFile = 2;

  Table<SourceBlock> blocks;  // By address, without overlaps.
  Table<uint8_t> packed_rows;
  // An inlined call goes by its position here, and 0 is none. Each is five LEB128 numbers: the
  // distance back to the call around it or 0, the callee, and the call's file, line and column.
  Table<uint8_t> packed_calls;
  Table<StringId> files;
  StringTable names;

  static void VisitTables(auto& self, auto visit) {
    visit(self.blocks, self.packed_rows, self.packed_calls, self.files, self.names.text);
  }
};

// Finds the frames of addresses that come in rising order, going on from where the last one was.
class FrameFinder {
 public:
  FrameFinder(const SourceTable& source, const Image& image) : source_(source), image_(image) {}

  // Without lines, a function's symbol is its only frame. The outcome is kOk, kNoSymbol without a
  // frame, or kNoDebugInfo if they are partial.
  Outcome Find(Address address);

  // Of the last address, innermost first.
  std::span<const Frame> frames() const { return frames_; }

 private:
  // What the rows of a block have said so far.
  struct Row {
    uint64_t file = 0;
    uint64_t call = 0;
    uint32_t line = 0;
    uint32_t column = 0;
  };

  const SourceBlock* BlockAt(Address address);
  Row RowAt(const SourceBlock& block, Address address) const;
  void AddFrame(const char* function, const Row& row);

  const SourceTable& source_;
  const Image& image_;
  size_t blocks_passed_ = 0;  // Those that begin at or before the last address.
  std::vector<Frame> frames_;
};

}  // namespace typesight
