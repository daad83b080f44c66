#pragma once

#include <grpcpp/completion_queue.h>

#include <atomic>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"

namespace typesight {

// The threads that wait for gRPC's operations to complete. A thread does the work that an event
// brings, and a new one is made only if none would be left waiting. So there is no hand-over on the
// way to a reply, and a call that waits for its client has no thread.
class EventLoop {
 public:
  // The tag of one operation at a time.
  class Event {
   public:
    // `then` is told whether the operation succeeded, and is dropped after that.
    void* Arm(std::function<void(bool)> then);
    void Disarm() { then_ = nullptr; }

   private:
    friend class EventLoop;
    void Fire(bool succeeded);

    std::function<void(bool)> then_;
    std::atomic<bool> is_armed_ = false;  // Shows ThreadSanitizer the order that gRPC ensures.
  };

  explicit EventLoop(std::unique_ptr<grpc::ServerCompletionQueue> queue)
      : queue_(std::move(queue)) {}

  // No more operations may start. It waits for the threads.
  ~EventLoop();

  grpc::ServerCompletionQueue* queue() const { return queue_.get(); }

  void Start();

  // For an event's work that may take long or block.
  void RunLong(absl::FunctionRef<void()> work);

 private:
  void AddThread();
  void Serve();
  bool LeaveIfSpare();

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::atomic<int> available_ = 0;  // The threads that are not in RunLong.
  std::atomic<bool> has_ended_threads_ = false;
  std::mutex mutex_;
  std::list<std::future<void>> threads_;
};

}  // namespace typesight
