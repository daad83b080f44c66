#include "core/profile/formats/mapped_files.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"

namespace typesight {
namespace {

constexpr std::string_view kKernelName = "[kernel.kallsyms]";

}  // namespace

std::optional<Module> KernelImageNamed(std::string_view path) {
  if (!path.starts_with(kKernelName)) return std::nullopt;
  const std::string_view anchor = path.substr(kKernelName.size());
  const bool is_name = !anchor.empty() && std::ranges::all_of(anchor, absl::ascii_isgraph);
  return Module{.path = std::string(kKernelName),
                .base = Module::Base::kSymbol,
                .anchor = std::string(is_name ? anchor : "_text")};
}

bool NamesKernelModule(std::string_view path) {
  return std::ranges::any_of(std::array{".ko", ".ko.xz", ".ko.zst", ".ko.gz"},
                             [&](const char* ending) { return path.ends_with(ending); });
}

bool IsAnonymous(std::string_view path) {
  constexpr std::array kStarts = {"//anon", "[anon",     "[stack", "/anon_hugepage",
                                  "[heap]", "/dev/zero", "/SYSV"};
  return std::ranges::any_of(kStarts, [&](const char* start) { return path.starts_with(start); });
}

uint32_t MappedFiles::Intern(Module module, uint64_t time) {
  const auto [entry, is_new] = numbers_.try_emplace(
      {module.path, module.id, module.inode, module.file_offset, module.mapped_size, module.pid},
      modules_.size());
  if (is_new) modules_.push_back(std::move(module));
  uint64_t& first_time = first_times_.try_emplace(entry->second, time).first->second;
  first_time = std::min(first_time, time);
  return entry->second;
}

void MappedFiles::NoteInode(const RecordedMapping& mapping) {
  PathUse& use = paths_[std::string(mapping.path)];
  const bool is_same = mapping.inode.MayBe(use.latest);
  use.spans_devices |= !is_same && mapping.inode.device != use.latest.device;
  if (mapping.time < use.latest_time) return;
  // perf lists what was mapped before it started without the generation.
  if (!is_same || use.latest.generation == 0) use.latest = mapping.inode;
  use.latest_time = mapping.time;
}

Region MappedFiles::Add(const RecordedMapping& mapping) {
  if (std::optional<Module> kernel = KernelImageNamed(mapping.path)) {
    // In place of a file offset it has the address of its anchor.
    kernel->id = mapping.id;
    if (mapping.file_offset != 0) {
      return {mapping.range, mapping.file_offset, Intern(*std::move(kernel), 0)};
    }
    kernel->doubt = "kernel.kptr_restrict hid its address from perf";
    return {{0, UINT64_MAX}, 0, Intern(*std::move(kernel), 0)};
  }
  // Some JIT compilers write to a memfd, which they map twice.
  if (IsAnonymous(mapping.path) || (mapping.path.starts_with("/memfd:") && mapping.id.empty())) {
    return {mapping.range, 0, Intern({.path = kAnonymousName, .pid = mapping.pid}, mapping.time)};
  }

  Module module{.id = mapping.id,
                .path = std::string(mapping.path),
                .base = mapping.is_kernel ? Module::Base::kModuleBase : Module::Base::kFile,
                .load_address = mapping.range.begin,
                .file_offset = mapping.is_kernel ? 0 : mapping.file_offset,
                .inode = mapping.inode};
  // The kernel says which file it mapped. A tool that does not may have made the length up too.
  if (mapping.inode.number != 0 || !mapping.id.empty()) module.mapped_size = mapping.range.size();
  if (mapping.inode.number != 0) NoteInode(mapping);
  const uint64_t bias = module.load_address - module.file_offset;
  return {mapping.range, bias, Intern(std::move(module), mapping.time)};
}

void MappedFiles::AddBuildId(std::string_view path, bool is_kernel, const BuildId& id) {
  // Where perf found a vmlinux, the table has that file's path.
  const bool is_image = is_kernel && !path.starts_with('[') && !NamesKernelModule(path);
  if (!id.empty()) {
    paths_[std::string(is_image || KernelImageNamed(path) ? kKernelName : path)].ids.insert(id);
  }
}

// perf fills the table at the end, from the files that are at the paths by then. So of several
// files that had one path in turn, the id is the last one's.
void MappedFiles::Finish(uint64_t start_time, uint64_t end_time) {
  for (const auto& [number, first_time] : first_times_) {
    Module& module = modules_[number];
    module.is_older_than_recording = first_time == 0;
    module.mapped_before_end =
        std::chrono::nanoseconds(end_time - std::clamp(first_time, start_time, end_time));
    const PathUse& use = paths_[module.path];
    if (!module.id.empty() || use.ids.empty()) continue;
    if (use.ids.size() > 1 || use.spans_devices || !module.inode.MayBe(use.latest)) {
      module.doubt = "several files had this path: record with --buildid-mmap to tell them apart";
    } else {
      module.id = *use.ids.begin();
      module.is_id_from_path = true;
    }
  }
}

}  // namespace typesight
