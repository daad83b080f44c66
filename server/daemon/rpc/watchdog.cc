#include "server/daemon/rpc/watchdog.h"

#include <fmt/format.h>
#include <malloc.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <vector>

#include "absl/time/clock.h"
#include "proto/limits.h"
#include "server/daemon/config/machine.h"
#include "server/service/catalog/periodic.h"

namespace typesight {
namespace {

// A network brings some tens of MiB in this time.
constexpr absl::Duration kPatrolInterval = absl::Milliseconds(20);
// A small message arrives in less, and what an ended call held is freed in less.
constexpr absl::Duration kSettlingTime = absl::Milliseconds(100);
// malloc keeps what is freed in the middle of its heaps, unless it is told otherwise.
constexpr absl::Duration kTrimInterval = absl::Seconds(2);

absl::Status TimeoutOf(Watchdog::Awaited awaited) {
  switch (awaited) {
    case Watchdog::Awaited::kBatch:
      return absl::UnavailableError("the stream was idle too long (--idle-timeout): open another");
    case Watchdog::Awaited::kRequest:
      return absl::DeadlineExceededError("the client stopped sending (--read-timeout)");
    default:
      return absl::DeadlineExceededError("the client did not read its reply (--write-timeout)");
  }
}

}  // namespace

Watchdog::Wait::Wait(Watchdog& watchdog, grpc_call* call, Awaited awaited, absl::Duration limit)
    : watchdog_(watchdog),
      call_(call),
      awaited_(awaited),
      start_(absl::Now()),
      deadline_(start_ + limit) {
  const std::lock_guard lock(watchdog_.mutex_);
  position_ = watchdog_.waits_.insert(watchdog_.waits_.end(), this);
}

Watchdog::Wait::~Wait() {
  const std::lock_guard lock(watchdog_.mutex_);
  watchdog_.waits_.erase(position_);
  watchdog_.was_busy_ = true;
}

absl::Status Watchdog::Wait::verdict() const {
  const std::lock_guard lock(watchdog_.mutex_);
  return verdict_;
}

// Unlike TryCancel, this tells the client why.
void Watchdog::Wait::End(absl::Status verdict) {
  verdict_ = std::move(verdict);
  grpc_call_cancel_with_status(call_, static_cast<grpc_status_code>(verdict_.code()),
                               std::string(verdict_.message()).c_str(), nullptr);
}

Watchdog::Watchdog(std::function<uint64_t()> allowance)
    : allowance_(std::move(allowance)),
      thread_(RunPeriodically([this](const std::stop_token&) { return Patrol(); })) {}

absl::Duration Watchdog::Patrol() {
  const absl::Time now = absl::Now();
  std::unique_lock lock(mutex_);
  for (Wait* wait : waits_) {
    if (now > wait->deadline_ && wait->verdict_.ok()) wait->End(TimeoutOf(wait->awaited_));
  }
  const bool has_waits = !waits_.empty();
  const bool is_trim_due = now >= next_trim_ && std::exchange(was_busy_, false);
  lock.unlock();

  const auto has_too_much = [&] {
    return has_waits && kCanMeasureMemory && ResidentMemory::Now().own > allowance_();
  };
  if (!is_trim_due && !has_too_much()) return kPatrolInterval;
  malloc_trim(0);
  next_trim_ = now + kTrimInterval;
  if (!has_too_much()) return kPatrolInterval;
  Shed();
  return kSettlingTime;
}

// Ends half of the likeliest holders: the oldest of the calls that are in the middle of a message,
// or without any the newest of the streams, since one that waited long is probably just idle.
void Watchdog::Shed() {
  const absl::Time settled = absl::Now() - kSettlingTime;
  std::vector<Wait*> calls;
  std::vector<Wait*> streams;
  const std::lock_guard lock(mutex_);
  for (Wait* wait : waits_) {
    if (wait->start_ > settled || !wait->verdict_.ok()) continue;
    (wait->awaited_ == Awaited::kBatch ? streams : calls).push_back(wait);
  }
  std::ranges::reverse(streams);
  std::vector<Wait*>& victims = calls.empty() ? streams : calls;
  victims.resize((victims.size() + 1) / 2);
  for (Wait* wait : victims) {
    wait->End(absl::ResourceExhaustedError(
        fmt::format("too many bytes are on their way at once (--max-in-flight){}", kTryAgain)));
  }
  if (!victims.empty()) spdlog::warn("ended {} calls to stay within memory", victims.size());
}

}  // namespace typesight
