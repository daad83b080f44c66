#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace typesight {

// The number of cores that this process may run on.
int AvailableCores();

// Calls `work(item, worker)` for every item below `count`, on up to `threads` threads that take
// items in order. `worker` is below `threads`, and no two calls with the same one overlap.
void ParallelFor(size_t count, int threads, absl::FunctionRef<void(size_t item, int worker)> work);

}  // namespace typesight
