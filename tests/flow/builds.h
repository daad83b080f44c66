// Compiles fixtures for every compiler, optimisation level and CPU, and indexes them.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/index/index.h"
#include "tests/support/workbench.h"

namespace typesight {

struct Build {
  std::string compiler;  // "gcc" or "clang".
  std::string level;     // "O0" or "O2".
  std::string cpu;       // "x86_64", "arm64" or "ppc64le".
  std::string triplet;

  // `filter` has terms such as "O2" and "gcc-arm64". One of them must hold, if there are any, and
  // none that starts with "!".
  bool Matches(std::string_view filter) const;

  // Compiles and links `source` with debug information, to the file "binary".
  std::string Command(const std::filesystem::path& source, std::string_view flags) const;
};

std::vector<Build> AllBuilds();

// Indexes the bench's file "binary" to its file "index". Null, and the test fails, on an error.
std::unique_ptr<const Index> IndexBinary(const Workbench& bench);

const Answer& AnswerAt(const Index& index, Address address);

}  // namespace typesight
