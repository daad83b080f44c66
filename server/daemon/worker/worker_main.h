#pragma once

#include <span>

namespace typesight {

// The child's side of worker_protocol.h.
[[noreturn]] void WorkerMain(std::span<char* const> arguments);

}  // namespace typesight
