#pragma once

#include <functional>
#include <thread>

#include "absl/time/time.h"

namespace typesight {

// Runs `step` at once and then again and again, until the thread is asked to stop. Each step says
// how long to rest after it. One that throws is run again a second later.
std::jthread RunPeriodically(std::function<absl::Duration(const std::stop_token&)> step);

// Returns false at once if it is asked to stop.
bool SleepFor(absl::Duration time, const std::stop_token& stop);

}  // namespace typesight
