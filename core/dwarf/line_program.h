#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/address.h"
#include "core/base/byte_stream.h"

namespace typesight {

struct LineSections {
  Bytes line;
  Bytes line_str;
  Bytes str;
};

struct LineRow {
  Address address = 0;
  uint32_t file = 1;
  uint32_t line = 1;
  uint32_t column = 0;
};

// One unit's line table, of DWARF 2 to 5. libdw's own reader sorts all of a unit's rows together,
// which mixes those of discarded functions with live ones, and takes several times as long.
class LineProgram {
 public:
  // A table that is damaged has no files and no rows. `directory` is where the compiler ran.
  LineProgram(const LineSections& sections, uint64_t offset, std::string_view directory);

  size_t file_count() const { return files_.size(); }
  std::string PathOf(size_t file) const;

  // The rows of a sequence are in rising order, and the last only marks its end. Of several rows
  // for one address, the last is kept.
  void ForEachSequence(absl::FunctionRef<void(std::span<const LineRow>)> visit) const;

 private:
  struct Entry {
    std::string_view name;
    uint64_t directory = 0;
  };

  void ReadOldEntries(ByteReader& header);
  bool ReadEntries(ByteReader& header, const LineSections& sections,
                   std::vector<Entry>& entries) const;
  uint64_t ReadOffset(ByteReader& reader) const;

  std::string_view directory_;
  std::vector<Entry> directories_;
  std::vector<Entry> files_;
  Bytes instructions_;
  Bytes operand_counts_;  // Of the standard opcodes, from 1.
  bool is_64_bit_ = false;
  uint8_t address_step_ = 1;
  int8_t line_base_ = 0;
  uint8_t line_range_ = 1;
};

}  // namespace typesight
