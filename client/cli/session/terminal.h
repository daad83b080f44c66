// Standard output and standard error.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "client/render/text.h"

namespace typesight {

enum class Format : uint8_t { kText, kJsonLines };

// Has colour if standard output is a terminal, unless NO_COLOR is set.
const Painter& StandardPainter();

void Print(std::string_view text);

// To the file at `path`, or to standard output if that is empty or "-".
absl::Status WriteOutput(const std::string& path, std::string_view contents);
Painter PainterFor(const std::string& path);

// Fails if writing to `path` would destroy one of `inputs`, where "-" is standard input.
absl::Status CheckIsNoInput(const std::string& path, std::span<const std::string> inputs);

// Fails if anything that was printed could not be written.
absl::Status FlushOutput();

// Writes "typesight: MESSAGE" to standard error. The message may have several lines.
void Warn(std::string_view message);

// Whether there is a terminal to draw a progress bar on.
bool CanShowProgress();
void ShowProgress(std::string_view what, double done);
void ClearProgress();

}  // namespace typesight
