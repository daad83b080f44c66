#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace typesight {

// LLVM's reading of a C++ symbol. It knows concepts, requires clauses and `template <auto>`, which
// libiberty does not. Empty if it cannot read the symbol, or the name might exceed `max_size`.
std::string DemangleCxx20(std::string_view symbol, size_t max_size);

}  // namespace typesight
