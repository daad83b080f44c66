#pragma once

#include <string_view>

namespace typesight {

// The child's side of worker.proto.
[[noreturn]] void WorkerMain(std::string_view task);

}  // namespace typesight
