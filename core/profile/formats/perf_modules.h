#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/base/address.h"
#include "core/profile/profile.h"

namespace typesight {

// What a profile has of a path beyond this is left out.
inline constexpr size_t kLongestPath = 4096;

// What an mmap record says.
struct PerfMapping {
  AddressRange range;
  uint64_t file_offset = 0;
  std::string_view path;
  bool is_kernel = false;
  BuildId id;          // With `perf record --buildid-mmap`.
  uint64_t inode = 0;  // Without.
};

// A stretch of an address space.
struct Region {
  AddressRange range;
  uint64_t bias = 0;  // A run-time address less this is the module's own.
  uint32_t module = Profile::kNoModule;
};

// Tells from a perf.data file's mappings and its table of build-ids which binaries it means.
class PerfModules {
 public:
  explicit PerfModules(std::vector<Module>& modules) : modules_(modules) {}

  Region Add(const PerfMapping& mapping);

  // The table usually follows the samples.
  void AddBuildId(std::string_view path, bool is_kernel, const BuildId& id);
  void Finish();

 private:
  uint32_t Intern(Module module);

  std::vector<Module>& modules_;
  std::map<std::tuple<std::string, BuildId, uint64_t>, uint32_t> numbers_;
  std::map<std::string, uint64_t> last_inodes_;
  std::map<std::string, std::set<BuildId>> ids_;
};

// For a mapping named "[kernel.kallsyms]_text": the module, whose anchor is "_text".
std::optional<Module> KernelImageNamed(std::string_view path);

// Whether the path is one that the kernel gives to memory that is no file.
bool IsAnonymous(std::string_view path);

}  // namespace typesight
