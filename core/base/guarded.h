#pragma once

#include <exception>

#include "absl/status/status.h"

namespace typesight {

// What `work` returns, or INTERNAL if it throws: for lack of memory, or at an unsound index.
auto Guarded(auto work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  }
}

}  // namespace typesight
