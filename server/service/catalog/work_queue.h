#pragma once

#include <functional>
#include <memory>

namespace typesight {

// Runs tasks in order on its own threads. It keeps Asio, which is slow to compile, in one file.
class WorkQueue {
 public:
  explicit WorkQueue(int threads);
  ~WorkQueue();

  // Thread-safe.
  void Post(std::function<void()> task);

  // Waits for the tasks that are running. No other will be run.
  void Stop();

 private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace typesight
