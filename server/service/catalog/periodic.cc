#include "server/service/catalog/periodic.h"

#include <condition_variable>
#include <mutex>

#include "absl/status/statusor.h"
#include "core/base/guarded.h"

namespace typesight {

std::jthread RunPeriodically(std::function<absl::Duration(const std::stop_token&)> step) {
  return std::jthread([step = std::move(step)](const std::stop_token& stop) {
    const auto run = [&] { return absl::StatusOr<absl::Duration>(step(stop)); };
    while (SleepFor(Guarded(run).value_or(absl::Seconds(1)), stop)) {
    }
  });
}

bool SleepFor(absl::Duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, absl::ToChronoNanoseconds(time),
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace typesight
