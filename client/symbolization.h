#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "typesight/v1/frames.pb.h"

namespace typesight {

// The frames for a list of addresses.
struct Symbolization {
  struct Function {
    std::string raw;
    std::string demangled;  // Empty where it is not mangled.

    const std::string& name() const { return demangled.empty() ? raw : demangled; }
  };

  struct Frame {
    uint32_t function = 0;  // In `functions`.
    uint32_t file = 0;      // In `files`.
    uint32_t line = 0;
    uint32_t column = 0;
  };

  struct Place {
    v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
    uint32_t first_frame = 0;
    uint32_t depth = 0;
    std::optional<uint32_t> datum;  // In `data`, if the place is inside a global variable.
  };

  std::vector<Function> functions;
  std::vector<std::string> files;
  std::vector<Frame> frames;
  std::vector<v1::Answer> data;
  std::vector<Place> places;
  std::vector<uint32_t> rows;  // For each address, its position in `places`.

  const Place& operator[](size_t address) const { return places[rows[address]]; }

  // Innermost first.
  std::span<const Frame> FramesOf(const Place& place) const {
    return std::span(frames).subspan(place.first_frame, place.depth);
  }

  // Adds the addresses of one reply. Fails, and adds nothing, if that is malformed.
  absl::Status Append(v1::FrameTable table,
                      const google::protobuf::RepeatedField<uint32_t>& new_rows);
};

}  // namespace typesight
