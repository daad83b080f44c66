#include "client/retry.h"

#include <algorithm>
#include <random>
#include <thread>

#include "proto/limits.h"

namespace typesight {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds kFirstPause(20);
constexpr milliseconds kLongestPause(2000);

// Between a half and the whole of `pause`, so that clients do not all return at once.
milliseconds Jittered(milliseconds pause) {
  std::random_device random;
  return pause / 2 + milliseconds(random() % (pause.count() / 2 + 1));
}

}  // namespace

// A call that a proxy had begun to answer when its replica died ends without a status: UNKNOWN.
bool IsTransient(const absl::Status& status) {
  const std::string_view message(status.message().data(), status.message().size());
  return absl::IsUnavailable(status) || absl::IsUnknown(status) ||
         (absl::IsResourceExhausted(status) && message.ends_with(kTryAgain));
}

absl::Status Retry(milliseconds limit, absl::FunctionRef<absl::Status()> attempt) {
  absl::Status status = attempt();
  const Clock::time_point end = Clock::now() + limit;
  for (milliseconds pause = kFirstPause; IsTransient(status) && Clock::now() < end;
       pause = std::min(2 * pause, kLongestPause)) {
    std::this_thread::sleep_until(std::min(end, Clock::now() + Jittered(pause)));
    status = attempt();
  }
  return status;
}

}  // namespace typesight
