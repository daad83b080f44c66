#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"

namespace typesight {

// The number of cores that this process may run on.
int AvailableCores();

// Calls `work(item, worker)` for every item below `count`, on up to `threads` threads that take
// items in order. `worker` is below `threads`, and no two calls with the same one overlap.
// What a call throws reaches the caller.
void ParallelFor(size_t count, int threads, absl::FunctionRef<void(size_t item, int worker)> work);

// Like ParallelFor, but hands each result of `produce(item, worker)` to `consume(item, result)`,
// one at a time and in item order, so that the outcome does not depend on timing.
void OrderedParallelFor(size_t count, int threads, auto produce, auto consume) {
  std::vector<std::optional<decltype(produce(count, threads))>> results(count);
  std::mutex mutex;
  size_t next = 0;
  ParallelFor(count, threads, [&](size_t item, int worker) {
    auto result = produce(item, worker);
    std::unique_lock lock(mutex);
    results[item].emplace(std::move(result));
    if (item != next) return;  // Whoever has the next one will get to it.
    for (; next < count && results[next]; ++next) {
      lock.unlock();
      consume(next, *std::exchange(results[next], std::nullopt));
      lock.lock();
    }
  });
}

}  // namespace typesight
