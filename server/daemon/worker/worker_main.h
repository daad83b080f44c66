#pragma once

#include <string_view>

namespace typesight {

inline constexpr std::string_view kWorkerFlag = "--worker";

// The child's side of worker.proto.
[[noreturn]] void WorkerMain(std::string_view task);

}  // namespace typesight
