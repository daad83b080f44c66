#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace typesight {

// Whether a source file came with the system or the compiler. Compilers reach those by many ways,
// as in "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/vector".
inline bool IsSystemHeader(std::string_view path) {
  constexpr std::array kFolders = {"/usr/include/", "/usr/local/include/", "/include/c++/",
                                   "/lib/gcc/",     "/lib/gcc-cross/",     "/lib/clang/",
                                   "/libstdc++-v3/"};
  return std::ranges::any_of(
      kFolders, [&](const char* folder) { return path.find(folder) != std::string_view::npos; });
}

}  // namespace typesight
