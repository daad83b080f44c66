#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "server/loaded_index.h"
#include "typesight/v1/frames.pb.h"

namespace typesight {

// Fills one reply's FrameTable, in which each place, function and file of a binary stands once.
// The binaries must outlive it.
class FrameTableBuilder {
 public:
  FrameTableBuilder(v1::FrameTable& table, bool demangle) : table_(table), demangle_(demangle) {}

  // Saves growing the table, whose fresh pages cost as much as the look-ups.
  void Reserve(size_t addresses);

  uint32_t RowOf(const LoadedIndex& binary, Address address);

  // A row that has only an outcome.
  uint32_t RowOf(v1::Outcome outcome);

  size_t frame_count() const { return table_.function_size(); }

 private:
  uint32_t AddRow(v1::Outcome outcome, uint32_t depth);
  void AddStubFrame(const char* callee);
  void AddFrame(const Frame& frame);

  v1::FrameTable& table_;
  const bool demangle_;
  absl::flat_hash_map<std::pair<const LoadedIndex*, Address>, uint32_t> rows_;
  absl::flat_hash_map<v1::Outcome, uint32_t> bare_rows_;
  // By where they are in their index, which is the same for equal strings.
  absl::flat_hash_map<const void*, uint32_t> functions_;
  absl::flat_hash_map<const void*, uint32_t> files_;
  std::vector<Frame> frames_;
  absl::node_hash_map<const void*, std::string> stub_names_;
};

}  // namespace typesight
