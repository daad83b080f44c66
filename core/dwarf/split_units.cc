#include "core/dwarf/split_units.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>

#include "core/dwarf/unit_ids.h"
#include "core/elf/elf_file.h"

namespace typesight {
namespace {

constexpr char kForeign[] = "belongs to another build";

std::string TextOf(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr(&die, name, &attribute));
  return text != nullptr ? text : "";
}

const char* ProblemWith(const std::filesystem::path& dwo) {
  const absl::StatusOr<ElfFile> file = ElfFile::Open(dwo);
  if (!file.ok()) return absl::IsNotFound(file.status()) ? nullptr : "cannot be read";
  // libdw reads only the first section of each name.
  return std::ranges::count(file->sections(), ".debug_info.dwo", &ElfSection::name) > 1
             ? "has its type units in sections of their own, which must be packed into a dwp"
             : kForeign;
}

}  // namespace

SplitUnits::SplitUnits(const BinaryFiles& files) : files_(files) {
  if (!files.dwp.empty()) packaged_ = PackagedUnitIds(files.dwp).value_or(packaged_);
}

bool SplitUnits::IsSkeleton(Dwarf_Die& unit) {
  uint8_t kind = 0;
  dwarf_cu_info(unit.cu, nullptr, &kind, nullptr, nullptr, nullptr, nullptr, nullptr);
  return kind == DW_UT_skeleton;
}

std::optional<Dwarf_Die> SplitUnits::Find(Dwarf_Die& skeleton,
                                          std::vector<MissingUnit>& missing) const {
  // Asking for the split unit makes libdw open the path that the skeleton names, unless the
  // package has it.
  uint64_t id = 0;
  Dwarf_Die split = {};
  dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  if (files_.may_read_dwo || std::ranges::binary_search(packaged_, id)) {
    dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
  }
  if (split.addr != nullptr) return split;

  MissingUnit& unit = missing.emplace_back();
  unit.dwo = std::filesystem::path(TextOf(skeleton, DW_AT_comp_dir)) /
             (TextOf(skeleton, DW_AT_dwo_name) + TextOf(skeleton, DW_AT_GNU_dwo_name));
  if (files_.may_read_dwo) unit.problem = ProblemWith(unit.dwo);
  return std::nullopt;
}

std::string SplitUnits::DescribeLack(const std::vector<MissingUnit>& missing, size_t found) const {
  const MissingUnit& first = missing.front();
  const std::string lack = fmt::format("lacks {} of its split units", missing.size());
  if (!files_.dwp.empty() && found == 0) {
    return fmt::format("{}: {} {}", lack, files_.dwp.filename().native(), kForeign);
  }
  if (first.problem == nullptr) return fmt::format("{}, such as {}", lack, first.dwo.native());
  return fmt::format("{}: {} {}", lack, first.dwo.filename().native(), first.problem);
}

}  // namespace typesight
