// Standard output and standard error.
#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "client/render/text.h"

namespace typesight {

// Has colour if standard output is a terminal, unless NO_COLOR is set.
const Painter& StandardPainter();

void Print(std::string_view text);

// Fails if anything that was printed could not be written.
absl::Status FlushOutput();

// Writes "typesight: MESSAGE" to standard error. The message may have several lines.
void Warn(std::string_view message);

// Whether there is a terminal to draw a progress bar on.
bool CanShowProgress();
void ShowProgress(std::string_view what, double done);
void ClearProgress();

}  // namespace typesight
