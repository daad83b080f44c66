#include "core/dwarf/dwarf_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/parallel.h"
#include "core/dwarf/dwarf_session.h"
#include "core/dwarf/split_units.h"
#include "core/dwarf/unit_reader.h"
#include "core/program/debug_info_builder.h"

namespace typesight {
namespace {

// The units are cut into this many parts whatever the number of threads, which keeps the result
// the same. Each part reads the common headers' types again, so more parts mean more work.
constexpr uint64_t kParts = 16;
constexpr uint64_t kMinPartBytes = 256 << 10;

// libdw keeps the abbreviations and file names of every unit until the Dwarf is closed.
constexpr uint64_t kBytesBetweenReopening = 4 << 20;

// What a skeleton's other half is taken to weigh, since finding out means opening it.
constexpr uint64_t kSplitUnitBytes = 256 << 10;

struct UnitExtent {
  Dwarf_Off header = 0;
  Dwarf_Off die = 0;
  Dwarf_Off end = 0;
  uint64_t size = 0;  // What it takes to read.
};

std::vector<std::vector<UnitExtent>> CutIntoParts(const Binary& binary) {
  const DwarfSession session(binary);
  std::vector<UnitExtent> units;
  uint64_t total = 0;
  Dwarf_Off offset = 0;
  Dwarf_Off next = 0;
  size_t header_size = 0;
  while (session.get() != nullptr &&
         dwarf_nextcu(session.get(), offset, &next, &header_size, nullptr, nullptr, nullptr) == 0) {
    const Dwarf_Off header = std::exchange(offset, next);
    if (std::ranges::binary_search(binary.damaged_units(), header)) continue;
    UnitExtent& unit =
        units.emplace_back(UnitExtent{header, header + header_size, next, next - header});
    Dwarf_Die die;
    if (dwarf_offdie(session.get(), unit.die, &die) != nullptr && SplitUnits::IsSkeleton(die)) {
      unit.size = kSplitUnitBytes;
    }
    total += unit.size;
  }

  const uint64_t part_bytes = std::max(total / kParts, kMinPartBytes);
  std::vector<std::vector<UnitExtent>> parts;
  uint64_t bytes = part_bytes;
  for (const UnitExtent& unit : units) {
    if (bytes >= part_bytes) {
      parts.emplace_back();
      bytes = 0;
    }
    parts.back().push_back(unit);
    bytes += unit.size;
  }
  return parts;
}

struct Part {
  DebugInfoPart debug;
  SourcePart source;
  std::vector<MissingUnit> missing;
  std::vector<uint64_t> damaged;  // The offsets of units that could not be read to their end.
};

LineSections LineSectionsOf(const ElfFile& file) {
  if (file.header().e_ident[EI_DATA] != ELFDATA2LSB) return {};
  return {DebugSection(file, "line"), DebugSection(file, "line_str"), DebugSection(file, "str")};
}

Part ReadPart(const Binary& binary, const Image& image, const SplitUnits& split,
              std::span<const UnitExtent> units) {
  Part part;
  SourceReader source(image, LineSectionsOf(binary.debug_file()), part.source);
  UnitReader reader(image, part.debug, source);
  const ElfFile& file = binary.debug_file();
  const Bytes info =
      file.header().e_ident[EI_DATA] == ELFDATA2LSB ? DebugSection(file, "info") : Bytes();
  std::optional<DwarfSession> session;
  uint64_t bytes = kBytesBetweenReopening;
  for (const UnitExtent& unit : units) {
    if (bytes >= kBytesBetweenReopening) {
      reader.ForgetDies();
      session.emplace(binary);
      bytes = 0;
    }
    bytes += unit.size;
    Dwarf_Die die;
    const int tag = dwarf_offdie(session->get(), unit.die, &die) != nullptr ? dwarf_tag(&die) : 0;
    if (tag != DW_TAG_compile_unit && tag != DW_TAG_skeleton_unit) {
      if (tag != DW_TAG_partial_unit && tag != DW_TAG_type_unit)
        part.damaged.push_back(unit.header);
      continue;
    }
    Attributes attributes(die);
    source.BeginUnit(attributes.Number(DW_AT_stmt_list).value_or(UINT64_MAX),
                     attributes.Text(DW_AT_comp_dir));
    const std::optional<Dwarf_Die> whole =
        SplitUnits::IsSkeleton(die) ? split.Find(die, part.missing) : die;
    const Bytes dies =
        unit.end <= info.size() ? info.subspan(unit.die, unit.end - unit.die) : Bytes();
    if (whole && !reader.Read(*whole, die, dies)) part.damaged.push_back(unit.header);
    source.EndUnit(/*is_partial=*/!whole);
  }
  return part;
}

Table<char> TextTable(std::string_view text) {
  return Table(std::vector<char>(text.begin(), text.end()));
}

// What -g1 and -gline-tables-only leave.
bool HasOnlyLines(const Program& program) {
  return !program.debug.units.empty() &&
         std::ranges::all_of(program.types.types, [](const Type& type) {
           return type.kind == TypeKind::kVoid || type.kind == TypeKind::kFunction;
         });
}

}  // namespace

void ReadDwarf(const Binary& binary, int threads, absl::FunctionRef<void(double)> progress,
               Program& program) {
  const std::vector<std::vector<UnitExtent>> parts = CutIntoParts(binary);
  const SplitUnits split(binary.files());
  DebugInfoBuilder debug;
  SourceTableBuilder source;
  std::vector<MissingUnit> missing;
  std::vector<uint64_t> damaged(binary.damaged_units().begin(), binary.damaged_units().end());
  OrderedParallelFor(
      parts.size(), threads,
      [&](size_t item, int /*worker*/) {
        return ReadPart(binary, program.image, split, parts[item]);
      },
      [&](size_t item, Part part) {
        debug.Absorb(std::move(part.debug));
        source.Absorb(part.source);
        std::ranges::move(part.missing, std::back_inserter(missing));
        std::ranges::copy(part.damaged, std::back_inserter(damaged));
        progress(static_cast<double>(item + 1) / static_cast<double>(parts.size()));
      });
  std::move(debug).Finish(program);
  program.source = std::move(source).Finish();

  if (!missing.empty()) {
    program.shortfall = TextTable(split.DescribeLack(missing, program.debug.units.size()));
    if (binary.files().may_read_dwo && missing.front().problem == nullptr) {
      program.awaited_file = TextTable(missing.front().dwo.native());
    }
  } else if (!damaged.empty() && binary.missing_alt().empty()) {
    program.shortfall = TextTable(fmt::format(
        "has damaged DWARF: {} of its units could not be read whole, the first at offset {:#x} of "
        ".debug_info",
        damaged.size(), std::ranges::min(damaged)));
  } else if (!binary.missing_alt().empty() || HasOnlyLines(program)) {
    // With some of the types gone, the rest would give other answers: inner objects for outer ones.
    DebugInfoBuilder().Finish(program);
    program.shortfall =
        TextTable(binary.missing_alt().empty()
                      ? "has line tables but no types, as after -g1"
                      : fmt::format("lacks its dwz alt file (build-id {}), which holds its types",
                                    binary.missing_alt().Hex()));
  }
}

}  // namespace typesight
