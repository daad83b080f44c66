#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/program/source_table.h"

namespace typesight {

// The lines and inlined calls of some units, as one thread read them.
struct SourcePart {
  struct Position {
    StringId file = StringId::kEmpty;
    uint32_t line = 0;
    uint32_t column = 0;

    bool operator==(const Position&) const = default;
  };

  struct Call {
    uint32_t outer = 0;  // Earlier in `calls`.
    StringId callee = StringId::kEmpty;
    Position site;
  };

  // It holds until the next row.
  struct Row {
    uint32_t offset = 0;  // From the start of its run.
    uint32_t call = 0;
    Position position;
  };

  // A stretch of one function.
  struct Run {
    AddressRange range;
    StringId function = StringId::kEmpty;
    bool is_symbol = false;  // The name is the image's.
    bool is_partial = false;
    uint32_t first_row = 0;
    uint32_t row_count = 0;
  };

  std::vector<Call> calls = {{}};  // The first stands for none.
  std::vector<Row> rows;
  std::vector<Run> runs;
  StringTableBuilder names;
};

class SourceTableBuilder {
 public:
  // Where several units describe the same code, as they do inline functions, the first one holds.
  void Absorb(const SourcePart& part);

  SourceTable Finish() &&;

 private:
  void PackBlock(const SourcePart::Run& run, std::span<const SourcePart::Row> rows, Address end);

  // Each of these takes an id of the current part, and adds what it stands for on first use.
  uint32_t CallOf(uint32_t call);
  uint32_t FileOf(StringId file);
  StringId NameOf(StringId name);

  std::vector<SourceBlock> blocks_;
  std::vector<uint8_t> packed_rows_;
  std::vector<uint8_t> packed_calls_ = {0};
  std::vector<StringId> files_ = {StringId::kEmpty};
  absl::flat_hash_map<StringId, uint32_t> file_numbers_ = {{StringId::kEmpty, 0}};
  StringTableBuilder names_;
  absl::flat_hash_set<Address> run_starts_;

  const SourcePart* part_ = nullptr;
  std::vector<uint32_t> part_calls_;
  absl::flat_hash_map<StringId, uint32_t> part_files_;
  absl::flat_hash_map<StringId, StringId> part_names_;
};

}  // namespace typesight
