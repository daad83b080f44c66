// A package is the sections of its .dwo files, joined, with one table of strings and with two
// indexes that say which part of each section is whose. See section 7.3.5 of DWARF 5.
#include "core/dwarf/package_writer.h"

#include <dwarf.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <bit>
#include <map>

#include "core/base/status_macros.h"
#include "core/base/string_table.h"
#include "core/dwarf/die.h"
#include "core/dwarf/dwarf_session.h"

namespace typesight {
namespace {

// The sections of a package by their number in its indexes, which differs before DWARF 5.
using Columns = std::map<uint32_t, std::string_view>;

Columns SharedColumns(int version) {
  Columns columns = {{DW_SECT_ABBREV, ".debug_abbrev.dwo"},
                     {DW_SECT_LINE, ".debug_line.dwo"},
                     {DW_SECT_LOCLISTS, version < 5 ? ".debug_loc.dwo" : ".debug_loclists.dwo"},
                     {DW_SECT_STR_OFFSETS, ".debug_str_offsets.dwo"}};
  if (version >= 5) columns[DW_SECT_RNGLISTS] = ".debug_rnglists.dwo";
  return columns;
}

template <typename Number>
void AppendNumber(Number number, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

class Package {
 public:
  explicit Package(int version) : version_(version) {}

  int version() const { return version_; }

  void Add(Dwarf* dwo) {
    Row shared;
    for (const auto& [column, name] : SharedColumns(version_)) {
      const Bytes bytes = DebugSection(dwo, DebugKindOf(name));
      shared[column] = column == DW_SECT_STR_OFFSETS ? Append(name, MergeStrings(bytes, dwo))
                                                     : Append(name, AsText(bytes));
    }
    uint8_t kind = 0;
    Dwarf_Die root;
    for (Dwarf_CU* unit = nullptr;
         dwarf_get_units(dwo, unit, &unit, nullptr, &kind, &root, nullptr) == 0;) {
      uint64_t id = 0;
      dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
      const bool is_type = kind == DW_UT_type || kind == DW_UT_split_type;
      const auto [row, is_new] = (is_type ? type_units_ : units_).try_emplace(id, shared);
      if (!is_new) continue;
      const bool is_apart = is_type && version_ < 5;
      row->second[is_apart ? DW_SECT_TYPES : DW_SECT_INFO] =
          Append(is_apart ? ".debug_types.dwo" : ".debug_info.dwo", BytesOfUnit(root));
    }
  }

  std::map<std::string_view, std::string> Finish() && {
    const StringTable strings = std::move(strings_).Finish();
    sections_[".debug_str.dwo"].assign(strings.text.data(), strings.text.size());
    sections_[".debug_cu_index"] = IndexOf(units_);
    if (!type_units_.empty()) sections_[".debug_tu_index"] = IndexOf(type_units_);
    std::erase_if(sections_, [](const auto& section) { return section.second.empty(); });
    return std::move(sections_);
  }

 private:
  struct Part {
    uint32_t offset = 0;
    uint32_t size = 0;
  };
  using Row = std::map<uint32_t, Part>;

  Part Append(std::string_view name, std::string_view bytes) {
    std::string& section = sections_[name];
    const Part part = {static_cast<uint32_t>(section.size()), static_cast<uint32_t>(bytes.size())};
    section += bytes;
    return part;
  }

  // libdw has checked the unit's length against its section.
  static std::string_view BytesOfUnit(Dwarf_Die& root) {
    const char* start = static_cast<const char*>(root.addr) - dwarf_cuoffset(&root);
    uint32_t length = 0;
    std::memcpy(&length, start, sizeof(length));
    return {start, sizeof(length) + length};
  }

  // Makes a table of offsets refer to the package's strings.
  std::string MergeStrings(Bytes offsets, Dwarf* dwo) {
    const Bytes text = DebugSection(dwo, "str.dwo");
    ByteReader reader(offsets);
    std::string merged(AsText(reader.Take(version_ < 5 ? 0 : 8)));  // The header.
    while (!reader.done()) {
      AppendNumber(strings_.Intern(TextAt(text, reader.Fixed<uint32_t>())), merged);
    }
    return merged;
  }

  std::string IndexOf(const std::map<uint64_t, Row>& rows) const {
    const uint64_t mask = std::bit_ceil(2 * rows.size()) - 1;
    std::vector<std::pair<uint64_t, uint32_t>> slots(mask + 1);
    std::string offsets;
    std::string sizes;
    for (uint32_t number = 1; const auto& [id, row] : rows) {
      uint64_t slot = id & mask;
      while (slots[slot].second != 0) slot = (slot + ((id >> 32) | 1)) & mask;
      slots[slot] = {id, number++};
      for (const auto& [column, part] : row) {
        AppendNumber(part.offset, offsets);
        AppendNumber(part.size, sizes);
      }
    }
    const Row& first = rows.begin()->second;
    std::string index;
    for (const size_t number :
         {size_t{version_ < 5 ? 2U : 5U}, first.size(), rows.size(), slots.size()}) {
      AppendNumber<uint32_t>(number, index);
    }
    for (const auto& slot : slots) AppendNumber(slot.first, index);
    for (const auto& slot : slots) AppendNumber(slot.second, index);
    for (const auto& column : first) AppendNumber(column.first, index);
    return index + offsets + sizes;
  }

  const int version_;
  std::map<std::string_view, std::string> sections_;
  std::map<uint64_t, Row> units_;
  std::map<uint64_t, Row> type_units_;
  StringTableBuilder strings_;
};

absl::Status WriteSections(std::map<std::string_view, std::string> sections, GElf_Ehdr like,
                           const std::filesystem::path& path) {
  const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_WRITE, nullptr),
                                                elf_end);
  if (!elf || gelf_newehdr(elf.get(), like.e_ident[EI_CLASS]) == nullptr) {
    return absl::ErrnoToStatus(errno, "cannot write " + path.string());
  }
  // It sorts last, and so is complete when its own turn comes.
  std::string& names = sections[".shstrtab"] = std::string(1, '\0');
  for (auto& [name, bytes] : sections) {
    if (bytes.size() > UINT32_MAX) {
      return absl::OutOfRangeError(fmt::format("{} exceeds the 4 GiB that a dwp can hold", name));
    }
    Elf_Scn* section = elf_newscn(elf.get());
    GElf_Shdr header = {.sh_name = static_cast<uint32_t>(names.size()),
                        .sh_type = &bytes == &names ? uint32_t{SHT_STRTAB} : SHT_PROGBITS};
    names.append(name).push_back('\0');
    gelf_update_shdr(section, &header);
    *elf_newdata(section) = {
        .d_buf = bytes.data(), .d_version = EV_CURRENT, .d_size = bytes.size(), .d_align = 1};
  }
  like.e_type = ET_REL;
  like.e_entry = like.e_phoff = like.e_phnum = 0;
  like.e_shstrndx = sections.size();
  gelf_update_ehdr(elf.get(), &like);
  if (elf_update(elf.get(), ELF_C_WRITE) >= 0) return absl::OkStatus();
  return absl::UnavailableError(fmt::format("cannot write {}: {}", path.string(), elf_errmsg(-1)));
}

}  // namespace

absl::StatusOr<size_t> PackSplitUnits(const std::filesystem::path& debug_file,
                                      const std::filesystem::path& dwp) {
  ASSIGN_OR_RETURN(const auto binary, Binary::Open({.debug = debug_file}, /*threads=*/1));
  const DwarfSession dwarf(*binary);
  std::optional<Package> package;
  size_t missing = 0;
  Dwarf_Half version = 0;
  uint8_t kind = 0;
  Dwarf_Die split;
  for (Dwarf_CU* unit = nullptr;
       dwarf_get_units(dwarf.get(), unit, &unit, &version, &kind, nullptr, &split) == 0;) {
    if (kind != DW_UT_skeleton) continue;
    if (split.addr == nullptr) {
      ++missing;
      continue;
    }
    uint8_t offset_size = 0;
    dwarf_cu_info(split.cu, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &offset_size);
    if (!package) package.emplace(version);
    if (package->version() != version || offset_size != 4 ||
        binary->debug_file().header().e_ident[EI_DATA] != ELFDATA2LSB) {
      return absl::UnimplementedError(
          fmt::format("cannot pack the .dwo files of {}: they must be little-endian 32-bit DWARF "
                      "of one version",
                      debug_file.string()));
    }
    package->Add(dwarf_cu_getdwarf(split.cu));
  }
  if (!package) {
    return absl::NotFoundError(fmt::format(
        "{} has split DWARF, but neither a dwp nor its .dwo files", debug_file.string()));
  }
  RETURN_IF_ERROR(WriteSections(std::move(*package).Finish(), binary->debug_file().header(), dwp));
  return missing;
}

}  // namespace typesight
