#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace typesight {

// A temporary folder in which a test builds its own binaries with the real tools.
class Workbench {
 public:
  Workbench();
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;
  ~Workbench();

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path operator/(std::string_view name) const { return root_ / name; }

  void Write(std::string_view name, std::string_view contents) const;
  std::string Read(std::string_view name) const;

  // Runs shell commands in the folder and returns their output. The test fails if one of them does.
  std::string Run(std::string_view commands) const;

 private:
  std::filesystem::path root_;
};

}  // namespace typesight
