#pragma once

#include <filesystem>

namespace typesight {

// The files of one build. A path is empty where that file is missing or not needed.
struct BinaryFiles {
  std::filesystem::path executable;  // Has the code.
  std::filesystem::path debug;       // Has the DWARF. May be the executable.
  std::filesystem::path alt;         // Has what dwz moved out of the debug file.
  std::filesystem::path dwp;         // Has the split units.
};

}  // namespace typesight
