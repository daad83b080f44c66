#include "server/daemon/monitoring/summing_sink.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/strings/ascii.h"

namespace typesight {
namespace {

constexpr int kPassedOfEachShape = 5;
constexpr size_t kMaxShapes = 100;  // All further ones count as one.

// The text without its words that have a digit in them.
std::string ShapeOf(std::string_view text) {
  std::string shape;
  while (!text.empty()) {
    const size_t length = std::ranges::find_if_not(text, absl::ascii_isalnum) - text.begin();
    const std::string_view word = text.substr(0, std::max<size_t>(length, 1));
    if (std::ranges::none_of(word, absl::ascii_isdigit)) shape += word;
    text.remove_prefix(word.size());
  }
  return shape;
}

}  // namespace

void SummingSink::sink_it_(const spdlog::details::log_msg& entry) {
  if (entry.level < spdlog::level::warn) return dist_sink::sink_it_(entry);
  const std::string_view text(entry.payload.data(), entry.payload.size());
  std::string shape = ShapeOf(text);
  if (by_shape_.size() >= kMaxShapes && !by_shape_.contains(shape)) shape.clear();
  Repeats& repeats = by_shape_[shape];
  if (++repeats.count <= kPassedOfEachShape) return dist_sink::sink_it_(entry);
  repeats.level = entry.level;
  repeats.last = text;
}

void SummingSink::flush_() {
  for (const auto& [shape, repeats] : std::exchange(by_shape_, {})) {
    if (repeats.count <= kPassedOfEachShape) continue;
    const std::string sum =
        fmt::format("{} more like this: {}", repeats.count - kPassedOfEachShape, repeats.last);
    dist_sink::sink_it_({"", repeats.level, sum});
  }
  dist_sink::flush_();
}

}  // namespace typesight
