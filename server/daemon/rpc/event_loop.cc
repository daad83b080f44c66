#include "server/daemon/rpc/event_loop.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace typesight {
namespace {

// A thread ends after so long without an event, unless only that many are left.
constexpr std::chrono::seconds kIdleTime(2);
constexpr int kKeptThreads = 2;

}  // namespace

void* EventLoop::Event::Arm(std::function<void(bool)> then) {
  then_ = std::move(then);
  is_armed_.store(true, std::memory_order_release);
  return this;
}

void EventLoop::Event::Fire(bool succeeded) {
  if (is_armed_.load(std::memory_order_acquire)) std::exchange(then_, nullptr)(succeeded);
}

EventLoop::~EventLoop() {
  queue_->Shutdown();
  // The queue must be drained, even if no thread was started.
  void* tag = nullptr;
  for (bool succeeded = false; queue_->Next(&tag, &succeeded);) {
    static_cast<Event*>(tag)->Fire(succeeded);
  }
  std::unique_lock lock(mutex_);
  const std::list<std::future<void>> threads = std::move(threads_);
  lock.unlock();
}

void EventLoop::Start() { AddThread(); }

void EventLoop::RunLong(absl::FunctionRef<void()> work) {
  if (--available_ == 0) AddThread();
  work();
  ++available_;
}

void EventLoop::AddThread() {
  const std::lock_guard lock(mutex_);
  if (has_ended_threads_.exchange(false)) {
    threads_.remove_if([](const std::future<void>& thread) {
      return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    });
  }
  ++available_;
  try {
    threads_.push_back(std::async(std::launch::async, &EventLoop::Serve, this));
  } catch (const std::system_error& error) {
    --available_;
    spdlog::warn("calls wait their turn, as no thread can be started: {}", error.what());
  }
}

void EventLoop::Serve() {
  void* tag = nullptr;
  bool succeeded = false;
  auto outcome = grpc::CompletionQueue::TIMEOUT;
  const auto fire = [&] {
    if (outcome == grpc::CompletionQueue::GOT_EVENT) static_cast<Event*>(tag)->Fire(succeeded);
  };
  while (true) {
    // An operation that completes as soon as it starts, as most do, then wakes no other thread.
    const auto deadline = std::chrono::system_clock::now() + kIdleTime;
    outcome = queue_->DoThenAsyncNext(fire, &tag, &succeeded, deadline);
    if (outcome == grpc::CompletionQueue::SHUTDOWN) return;
    if (outcome == grpc::CompletionQueue::TIMEOUT && LeaveIfSpare()) return;
  }
}

bool EventLoop::LeaveIfSpare() {
  for (int available = available_; available > kKeptThreads;) {
    if (!available_.compare_exchange_weak(available, available - 1)) continue;
    has_ended_threads_ = true;
    return true;
  }
  return false;
}

}  // namespace typesight
