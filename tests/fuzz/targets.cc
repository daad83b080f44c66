#include "tests/fuzz/targets.h"

#include <fmt/format.h>

#include <cstdlib>

namespace typesight {

void Require(bool holds, std::source_location where) {
  if (holds) return;
  fmt::print(stderr, "{}:{}: a promise is broken\n", where.file_name(), where.line());
  std::abort();
}

}  // namespace typesight
