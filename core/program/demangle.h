#pragma once

#include <string>

namespace typesight {

inline bool MayBeMangled(const char* symbol) {
  return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

// A C++ or Rust symbol as the source spells it. Empty if it is not mangled, or unreasonably long.
std::string Demangle(const char* symbol);

}  // namespace typesight
