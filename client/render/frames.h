#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "client/render/text.h"
#include "client/symbolization.h"

namespace typesight {

// These write the frames of many addresses, and escape each name and path only once. The
// symbolization must outlive them.

class FrameJson {
 public:
  explicit FrameJson(const Symbolization& symbolization);

  // "frames":[…]
  void AppendFrames(const Symbolization::Place& place, fmt::memory_buffer& out) const;

  // "status" and all that follows it in a row of `symbolize --format jsonl`.
  void AppendRow(const Symbolization::Place& place, fmt::memory_buffer& out) const;

 private:
  const Symbolization& symbolization_;
  std::vector<std::string> functions_;
  std::vector<std::string> files_;
};

class FrameText {
 public:
  FrameText(const Symbolization& symbolization, const Painter& paint);

  // A line for each frame, or else one that says what is there. Each but the first is indented.
  void Append(const Symbolization::Place& place, size_t indent, fmt::memory_buffer& out) const;

 private:
  const Symbolization& symbolization_;
  const Painter& paint_;
  std::vector<std::string> functions_;
  std::vector<std::string> files_;
};

}  // namespace typesight
