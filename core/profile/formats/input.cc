#include "core/profile/formats/input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/base/typed_text.h"

namespace typesight {
namespace {

constexpr size_t kWindowBytes = 256 << 10;

}  // namespace

absl::StatusOr<Input> Input::Open(const std::string& path) {
  FileDescriptor file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) return absl::ErrnoToStatus(errno, "cannot open it");
  return Input(std::move(file));
}

void Input::Fill(size_t count) {
  if (file_.get() < 0 || is_at_end_) return;
  std::memmove(window_.data(), window_.data() + next_, end_ - next_);
  window_position_ += next_;
  end_ -= std::exchange(next_, 0);
  while (end_ < count && !is_at_end_ && status_.ok()) {
    // The window grows with what arrives, not with what a damaged file says will. It stays at least
    // half empty, so that bytes are seldom moved.
    if (2 * end_ >= window_.size()) window_.resize(std::max(kWindowBytes, 3 * end_));
    const ssize_t got = read(file_.get(), window_.data() + end_, window_.size() - end_);
    is_at_end_ = got == 0;
    if (got > 0) end_ += got;
    if (got < 0 && errno != EINTR) status_ = absl::ErrnoToStatus(errno, "cannot read it");
  }
}

bool Input::SeekTo(uint64_t position) {
  while (position - window_position_ > end_) {
    struct stat file{};
    if (fstat(file_.get(), &file) == 0 && S_ISREG(file.st_mode)) {
      if (std::cmp_greater(position, file.st_size)) return false;
      window_position_ = lseek(file_.get(), position, SEEK_SET);
      next_ = end_ = 0;
      is_at_end_ = false;
      continue;
    }
    if (position < window_position_) return false;
    next_ = end_;
    if (Peek(1).empty()) return false;
  }
  next_ = position - window_position_;
  return true;
}

absl::StatusOr<std::string_view> Input::Rest(size_t limit) {
  const std::string_view rest = Peek(limit + 1);
  if (!status_.ok()) return status_;
  if (rest.size() <= limit) return rest;
  return absl::InvalidArgumentError(
      fmt::format("it is larger than the limit of {} MiB", limit >> 20));
}

absl::Status ForEachLine(Input& input, absl::FunctionRef<absl::Status(std::string_view)> visit) {
  for (uint64_t number = 1;; ++number) {
    const std::string_view window = input.Peek(kLongestLine + 2).substr(0, kLongestLine + 2);
    if (window.empty()) return input.status();
    std::string_view rest = window;
    const std::string_view line = TakeLine(rest);
    const absl::Status status = line.size() > kLongestLine
                                    ? absl::InvalidArgumentError("it is longer than 1 MiB")
                                    : visit(line);
    if (!status.ok()) {
      return absl::InvalidArgumentError(
          fmt::format("line {}: {}", number, std::string(status.message())));
    }
    input.Skip(window.size() - rest.size());
  }
}

}  // namespace typesight
