// From the mappings that a recording lists to the modules that they mean.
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
#include "core/profile/formats/address_space.h"
#include "core/profile/profile.h"

namespace typesight {

// What a profile has of a path beyond this is left out.
inline constexpr size_t kLongestPath = 4096;

inline constexpr char kAnonymousName[] = "[anonymous]";

// What an mmap record, or a line of /proc/PID/maps, says.
struct RecordedMapping {
  AddressRange range;
  uint64_t file_offset = 0;
  std::string_view path;
  bool is_kernel = false;
  uint32_t pid = 0;
  uint64_t time = 0;  // In nanoseconds. 0 if it was there from the start.
  BuildId id;         // With `perf record --buildid-mmap`.
  Inode inode;        // Without.
};

class MappedFiles {
 public:
  explicit MappedFiles(std::vector<Module>& modules) : modules_(modules) {}

  Region Add(const RecordedMapping& mapping);

  // An entry of perf's table of build-ids by path, which usually follows the samples.
  void AddBuildId(std::string_view path, bool is_kernel, const BuildId& id);

  // Takes the times of the recording's first and last records.
  void Finish(uint64_t start_time, uint64_t end_time);

 private:
  // The files that were mapped under one path.
  struct PathUse {
    std::set<BuildId> ids;
    Inode latest;
    uint64_t latest_time = 0;
    bool spans_devices = false;  // So the path means several files at once, in several namespaces.
  };

  uint32_t Intern(Module module, uint64_t time);
  void NoteInode(const RecordedMapping& mapping);

  std::vector<Module>& modules_;
  std::map<std::tuple<std::string, BuildId, Inode, uint64_t, uint64_t, uint32_t>, uint32_t>
      numbers_;
  std::map<uint32_t, uint64_t> first_times_;  // By module.
  std::map<std::string, PathUse> paths_;
};

// For a mapping named "[kernel.kallsyms]_text": the module, whose anchor is "_text".
std::optional<Module> KernelImageNamed(std::string_view path);

// Whether it is the path of a kernel module, which may be compressed.
bool NamesKernelModule(std::string_view path);

// Whether the path is one that the kernel gives to memory that is no file.
bool IsAnonymous(std::string_view path);

}  // namespace typesight
