#include "tests/support/workbench.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

namespace typesight {

Workbench::Workbench() {
  std::string name = std::filesystem::temp_directory_path() / "typesight-XXXXXX";
  EXPECT_NE(mkdtemp(name.data()), nullptr);
  root_ = std::filesystem::canonical(name);
}

Workbench::~Workbench() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

void Workbench::Write(std::string_view name, std::string_view contents) const {
  std::filesystem::create_directories((root_ / name).parent_path());
  std::ofstream(root_ / name, std::ios::binary) << contents;
}

std::string Workbench::Read(std::string_view name) const {
  std::ostringstream contents;
  contents << std::ifstream(root_ / name, std::ios::binary).rdbuf();
  return contents.str();
}

std::string Workbench::Run(std::string_view commands) const {
  const std::string script =
      fmt::format("set -e; cd '{}'; exec >.output 2>.errors\n{}", root_.native(), commands);
  EXPECT_EQ(std::system(script.c_str()), 0) << commands << "\n" << Read(".errors");
  return Read(".output");
}

}  // namespace typesight
