#include "core/base/parallel.h"

#include <sched.h>

#include <atomic>
#include <future>
#include <utility>
#include <vector>

namespace typesight {

int AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void ParallelFor(size_t count, int threads, absl::FunctionRef<void(size_t item, int worker)> work) {
  std::atomic<size_t> next = 0;
  const auto drain = [&](int worker) {
    for (size_t item = next++; item < count; item = next++) work(item, worker);
  };
  std::vector<std::future<void>> others;
  for (int worker = 1; worker < threads && std::cmp_less(worker, count); ++worker) {
    // If the machine has no thread to spare, the others do this one's share.
    others.push_back(std::async(std::launch::async | std::launch::deferred, drain, worker));
  }
  drain(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace typesight
