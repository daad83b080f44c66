#include "client/cli/session/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>

#include "absl/strings/str_split.h"

namespace typesight {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

bool progress_is_shown = false;

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool IsStandardOutput(const std::string& path) { return path.empty() || path == "-"; }

bool IsCapableTerminal(int descriptor) {
  return isatty(descriptor) != 0 && Environment("TERM") != "dumb";
}

}  // namespace

const Painter& StandardPainter() {
  static const Painter painter(IsCapableTerminal(STDOUT_FILENO) && Environment("NO_COLOR").empty());
  return painter;
}

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

absl::Status WriteOutput(const std::string& path, std::string_view contents) {
  if (IsStandardOutput(path)) {
    Print(contents);
    return FlushOutput();
  }
  std::ofstream file(path, std::ios::binary);
  file << contents;
  file.close();
  return file ? absl::OkStatus() : absl::ErrnoToStatus(errno, "cannot write " + path);
}

Painter PainterFor(const std::string& path) {
  return IsStandardOutput(path) ? StandardPainter() : Painter();
}

absl::Status CheckIsNoInput(const std::string& path, std::span<const std::string> inputs) {
  std::error_code ignored;
  if (IsStandardOutput(path) || !std::filesystem::is_regular_file(path, ignored)) {
    return absl::OkStatus();
  }
  for (const std::string& input : inputs) {
    if (std::filesystem::equivalent(path, input == "-" ? "/dev/stdin" : input, ignored)) {
      return absl::InvalidArgumentError(
          fmt::format("{} is also an input.\n  try: --output with another name", path));
    }
  }
  return absl::OkStatus();
}

absl::Status FlushOutput() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno != 0 ? errno : EIO, "cannot write the output");
}

void Warn(std::string_view message) {
  ClearProgress();
  std::fflush(stdout);
  std::string text = "typesight: ";
  for (const absl::string_view line : absl::StrSplit(std::string(message), '\n')) {
    text += Printable({line.data(), line.size()}) + "\n";
  }
  std::fputs(text.c_str(), stderr);
}

bool CanShowProgress() { return IsCapableTerminal(STDERR_FILENO); }

void ShowProgress(std::string_view what, double done) {
  constexpr int kWidth = 24;
  const std::string bar(static_cast<size_t>(std::clamp(done, 0.0, 1.0) * kWidth), '#');
  const std::string line =
      fmt::format("{}[{:.<{}}] {:.50}", kEraseLine, bar, kWidth, Printable(what));
  std::fputs(line.c_str(), stderr);
  progress_is_shown = true;
}

void ClearProgress() {
  if (std::exchange(progress_is_shown, false)) {
    std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
  }
}

}  // namespace typesight
