#include "core/dwarf/unit_ids.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <algorithm>

#include "core/base/status_macros.h"
#include "core/dwarf/dwarf_session.h"
#include "core/elf/inflate.h"

namespace typesight {
namespace {

absl::StatusOr<std::vector<uint64_t>> SkeletonUnitIds(const std::filesystem::path& debug_file) {
  std::vector<uint64_t> ids;
  // Split units keep their addresses in this section, so most files need not be inflated.
  ASSIGN_OR_RETURN(const ElfFile file, ElfFile::Open(debug_file));
  if (DebugSection(file, "addr").empty()) return ids;

  ASSIGN_OR_RETURN(const auto binary, Binary::Open({.debug = debug_file}, /*threads=*/1));
  const DwarfSession dwarf(*binary);
  uint8_t kind = 0;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf.get(), unit, &unit, nullptr, &kind, nullptr, nullptr) == 0;) {
    if (kind != DW_UT_skeleton) continue;
    dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &ids.emplace_back(), nullptr, nullptr);
  }
  return ids;
}

}  // namespace

bool HasSplitDwarf(const std::filesystem::path& debug_file) {
  return !SkeletonUnitIds(debug_file).value_or(std::vector<uint64_t>()).empty();
}

absl::StatusOr<std::vector<uint64_t>> PackagedUnitIds(const std::filesystem::path& dwp) {
  std::vector<uint64_t> ids;
  ASSIGN_OR_RETURN(ElfFile file, ElfFile::Open(dwp));
  const auto found = std::ranges::find(file.sections(), ".debug_cu_index", &ElfSection::name);
  if (found == file.sections().end()) return ids;
  ElfSection* section = &*found;
  RETURN_IF_ERROR(InflateSections(file, {&section, 1}, /*threads=*/1));

  // The version and the counts of columns and units come before a hash table of ids.
  ByteReader index(section->contents);
  index.Take(3 * sizeof(uint32_t));
  const auto slot_count = index.Fixed<uint32_t>();
  for (ByteReader slots(index.Take(slot_count * sizeof(uint64_t))); !slots.done();) {
    if (const auto id = slots.Fixed<uint64_t>(); id != 0) ids.push_back(id);
  }
  std::ranges::sort(ids);
  return ids;
}

absl::StatusOr<size_t> CountPackagedUnits(const std::filesystem::path& dwp,
                                          const std::filesystem::path& debug_file) {
  ASSIGN_OR_RETURN(const std::vector<uint64_t> packaged, PackagedUnitIds(dwp));
  if (debug_file.empty()) return packaged.size();
  ASSIGN_OR_RETURN(const std::vector<uint64_t> skeletons, SkeletonUnitIds(debug_file));
  return std::ranges::count_if(
      skeletons, [&](uint64_t id) { return std::ranges::binary_search(packaged, id); });
}

}  // namespace typesight
