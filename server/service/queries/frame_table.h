#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "core/flow/code/stubs.h"
#include "server/service/catalog/loaded_index.h"
#include "server/service/queries/data_answers.h"
#include "server/service/queries/locator.h"
#include "typesight/v1/frames.pb.h"

namespace typesight {

// Fills one reply's FrameTable, in which each place, function and file of a binary stands once.
// The binaries must outlive it.
class FrameTableBuilder {
 public:
  FrameTableBuilder(v1::FrameTable& table, bool demangle) : table_(table), demangle_(demangle) {}

  // Appends the row of each address to `rows`. Fails if the reply gets too many frames.
  absl::Status Symbolize(const Locator& locator, std::span<const uint64_t> given,
                         google::protobuf::RepeatedField<uint32_t>& rows);

  // A row that has only an outcome.
  uint32_t RowOf(v1::Outcome outcome);

 private:
  // An address that has no row yet, and where to put that.
  struct NewPlace {
    Address address = 0;
    uint32_t* row = nullptr;
  };

  // The rows that one binary has so far.
  struct BinaryRows {
    explicit BinaryRows(const LoadedIndex& binary) : binary(binary), plt(binary.program().image) {}

    const LoadedIndex& binary;
    PltReader plt;
    absl::flat_hash_map<Address, uint32_t> places;
    size_t reserved = 0;  // In `places`.
    absl::flat_hash_map<Datum, uint32_t> data;
  };

  absl::Status AddPlaces(BinaryRows& known, std::vector<NewPlace>& places);
  uint32_t AddPlace(BinaryRows& known, FrameFinder& finder, Address address);
  uint32_t AddRow(v1::Outcome outcome, uint32_t depth);
  uint32_t AddDataRow(v1::Answer answer);
  void AddFrame(uint32_t function, const Frame& frame);

  // The position of a function, or of the stub in the PLT that leads to it.
  uint32_t FunctionOf(const char* symbol, bool is_stub = false);
  void WriteNames(const LoadedIndex& binary);

  v1::FrameTable& table_;
  const bool demangle_;
  absl::flat_hash_map<const LoadedIndex*, BinaryRows> binaries_;
  std::array<std::optional<uint32_t>, v1::Outcome_ARRAYSIZE> bare_rows_;
  // By where they are in their index, which is the same for equal strings.
  absl::flat_hash_map<const void*, uint32_t> functions_;
  absl::flat_hash_map<const void*, uint32_t> stubs_;
  absl::flat_hash_map<const void*, uint32_t> files_;
  std::vector<const char*> unnamed_;     // The last functions, which the table lacks so far.
  std::vector<uint32_t> unnamed_stubs_;  // The positions of those that are stubs.
};

}  // namespace typesight
