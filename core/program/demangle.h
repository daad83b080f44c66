#pragma once

#include <string>

namespace typesight {

// A C++ or Rust symbol as the source spells it. Empty if it is not mangled, or unreasonably long.
std::string Demangle(const char* symbol);

}  // namespace typesight
