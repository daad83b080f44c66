#pragma once

#include "absl/functional/function_ref.h"
#include "core/index/contents.h"

namespace typesight {

// Fills the facts and answers of an index whose program is there. A first pass analyses every
// function and notes what each shows of the others. A second takes up again those that asked.
void AnalyzeProgram(int threads, absl::FunctionRef<void(double done)> progress,
                    IndexContents& contents);

}  // namespace typesight
