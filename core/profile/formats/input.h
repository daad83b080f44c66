#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/file_descriptor.h"

namespace typesight {

// Reads a file or a pipe through a window. A failed read looks like the end, and sets `status`.
class Input {
 public:
  // "-" is standard input.
  static absl::StatusOr<Input> Open(const std::string& path);

  explicit Input(std::string contents) : window_(std::move(contents)), end_(window_.size()) {}

  // At least the next `count` bytes, unless the input ends first. Valid until the next call.
  std::string_view Peek(size_t count) {
    if (end_ - next_ < count) Fill(count);
    return std::string_view(window_).substr(next_, end_ - next_);
  }

  // A pipe can go back only within what was last peeked at. False if `position` is not reached.
  bool SeekTo(uint64_t position);
  bool Skip(uint64_t count) {
    return count <= UINT64_MAX - position() && SeekTo(position() + count);
  }

  // All that is left, unless that is more than `limit` bytes.
  absl::StatusOr<std::string_view> Rest(size_t limit);

  uint64_t position() const { return window_position_ + next_; }
  const absl::Status& status() const { return status_; }

 private:
  explicit Input(FileDescriptor file) : file_(std::move(file)) {}

  void Fill(size_t count);

  FileDescriptor file_;
  std::string window_;
  uint64_t window_position_ = 0;
  size_t next_ = 0;
  size_t end_ = 0;
  bool is_at_end_ = false;
  absl::Status status_;
};

inline constexpr size_t kLongestLine = 1 << 20;

// Calls `visit` with each line, without its end. An error names the line.
absl::Status ForEachLine(Input& input, absl::FunctionRef<absl::Status(std::string_view)> visit);

}  // namespace typesight
