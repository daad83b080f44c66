#include "core/profile/formats/perf_modules.h"

#include <algorithm>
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

bool IsAnonymous(std::string_view path) {
  return path.starts_with("//anon") || path.starts_with("[anon") || path.starts_with("[stack") ||
         path.starts_with("/anon_hugepage") || path == "[heap]";
}

uint32_t PerfModules::Intern(Module module) {
  if (module.inode != 0) last_inodes_[module.path] = module.inode;
  const auto [entry, is_new] =
      numbers_.try_emplace({module.path, module.id, module.inode}, modules_.size());
  if (is_new) modules_.push_back(std::move(module));
  return entry->second;
}

Region PerfModules::Add(const PerfMapping& mapping) {
  if (std::optional<Module> kernel = KernelImageNamed(mapping.path)) {
    // In place of a file offset it has the address of its anchor.
    kernel->id = mapping.id;
    if (mapping.file_offset != 0) {
      return {mapping.range, mapping.file_offset, Intern(*std::move(kernel))};
    }
    kernel->doubt = "kernel.kptr_restrict hid its address from perf";
    return {{0, UINT64_MAX}, 0, Intern(*std::move(kernel))};
  }
  if (IsAnonymous(mapping.path)) return {mapping.range, 0, Intern({.path = "[anonymous]"})};

  Module module{.id = mapping.id, .path = std::string(mapping.path), .inode = mapping.inode};
  // A kernel module's mapping starts with its .text.
  module.base = mapping.is_kernel ? Module::Base::kVirtual : Module::Base::kFile;
  const uint64_t bias = mapping.range.begin - (mapping.is_kernel ? 0 : mapping.file_offset);
  return {mapping.range, bias, Intern(std::move(module))};
}

void PerfModules::AddBuildId(std::string_view path, bool is_kernel, const BuildId& id) {
  // Where perf found a vmlinux, the table has that file's path.
  const bool is_image =
      is_kernel && !path.starts_with('[') && path.find(".ko") == std::string_view::npos;
  if (!id.empty()) {
    ids_[std::string(is_image || KernelImageNamed(path) ? kKernelName : path)].insert(id);
  }
}

// perf fills the table at the end, from the files that are at the paths by then.
void PerfModules::Finish() {
  for (Module& module : modules_) {
    const auto ids = ids_.find(module.path);
    if (!module.id.empty() || ids == ids_.end()) continue;

    if (ids->second.size() > 1 ||
        (module.inode != 0 && module.inode != last_inodes_[module.path])) {
      module.doubt = "several files had this path: record with --buildid-mmap to tell them apart";
    } else {
      module.id = *ids->second.begin();
    }
  }
}

}  // namespace typesight
