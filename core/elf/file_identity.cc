#include "core/elf/file_identity.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/base/status_macros.h"
#include "core/elf/binary.h"
#include "core/elf/elf_file.h"

namespace typesight {
namespace {

BuildId NotedBuildId(const ElfFile& file) {
  for (const ElfSection& section : file.sections()) {
    if (section.header.sh_type != SHT_NOTE) continue;
    Elf_Data* notes = elf_getdata(section.handle, nullptr);
    GElf_Nhdr note;
    for (size_t at = 0, name = 0, value = 0;
         (at = gelf_getnote(notes, at, &note, &name, &value));) {
      const std::string_view text(static_cast<const char*>(notes->d_buf), notes->d_size);
      if (note.n_type == NT_GNU_BUILD_ID &&
          text.substr(name, note.n_namesz) ==
              std::string_view(ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU))) {
        return BuildId::FromBytes(text.substr(value, note.n_descsz));
      }
    }
  }
  return {};
}

BuildId ContentHash(const ElfFile& file) {
  XXH128_canonical_t hash;
  XXH128_canonicalFromHash(&hash, XXH3_128bits(file.bytes().data(), file.bytes().size()));
  return BuildId::FromBytes(AsText(hash.digest));
}

std::vector<Bytes> CodeIn(const ElfFile& file) {
  std::vector<Bytes> code;
  for (const ElfSection& section : file.sections()) {
    if (section.is_code() && !section.contents.empty()) code.push_back(section.contents);
  }
  return code;
}

int CountDwarfSections(const ElfFile& file) {
  constexpr std::array kKinds = {"info",     "types", "loc",  "loclists", "ranges",
                                 "rnglists", "addr",  "line", "frame"};
  return std::ranges::count_if(kKinds,
                               [&](const char* kind) { return !DebugSection(file, kind).empty(); });
}

void ReadDebugLink(const ElfFile& file, FileIdentity& identity) {
  const Bytes link = file.Contents(".gnu_debuglink");
  if (link.size() <= sizeof(uint32_t)) return;
  identity.debug_link = ByteReader(link).Text();
  const auto crc = ByteReader(link.last(sizeof(uint32_t))).Fixed<uint32_t>();
  const bool is_swapped = file.header().e_ident[EI_DATA] != ELFDATA2LSB;
  identity.debug_link_crc = is_swapped ? __builtin_bswap32(crc) : crc;
}

// DWARF 5's form of the link, which is in both files, has a checksum where GNU's has a build-id.
void ReadAltLink(const ElfFile& file, FileIdentity& identity) {
  if (ByteReader link(file.Contents(".gnu_debugaltlink")); !link.done()) {
    identity.alt_link = link.Text();
    identity.alt_id = BuildId::FromBytes(AsText(link.rest()));
  } else if (ByteReader standard(file.Contents(".debug_sup")); !standard.done()) {
    standard.Fixed<uint16_t>();  // The version.
    const bool is_alt = standard.Fixed<uint8_t>() != 0;
    identity.alt_link = standard.Text();
    (is_alt ? identity.id : identity.alt_id) =
        BuildId::FromBytes(AsText(standard.Take(standard.Unsigned())));
  }
}

}  // namespace

absl::StatusOr<FileIdentity> Identify(const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(const ElfFile file, ElfFile::Open(path));
  FileIdentity identity;
  identity.id = NotedBuildId(file);
  ReadDebugLink(file, identity);
  ReadAltLink(file, identity);
  identity.has_build_id = !identity.id.empty();
  if (!identity.has_build_id) identity.id = ContentHash(file);

  identity.has_code = !CodeIn(file).empty();
  identity.has_symbols = file.SectionOfType(SHT_SYMTAB) != nullptr;
  identity.is_dwp = !DebugSection(file, "cu_index").empty();
  identity.is_alt = identity.has_build_id && file.header().e_type == ET_REL &&
                    !identity.has_symbols && !identity.has_code;
  identity.has_dwarf = !identity.is_alt && !DebugSection(file, "info").empty();
  if (identity.has_dwarf) identity.dwarf_sections = CountDwarfSections(file);
  return identity;
}

absl::StatusOr<bool> CodeDiffers(const std::filesystem::path& a, const std::filesystem::path& b) {
  ASSIGN_OR_RETURN(const ElfFile first, ElfFile::Open(a));
  ASSIGN_OR_RETURN(const ElfFile second, ElfFile::Open(b));
  const std::vector<Bytes> first_code = CodeIn(first);
  const std::vector<Bytes> second_code = CodeIn(second);
  return !first_code.empty() && !second_code.empty() &&
         !std::ranges::equal(first_code, second_code, {}, AsText, AsText);
}

absl::Status CheckSameCode(std::vector<std::filesystem::path> files) {
  std::erase_if(files, [](const std::filesystem::path& path) {
    const absl::StatusOr<ElfFile> file = ElfFile::Open(path);
    return !file.ok() || CodeIn(*file).empty();
  });
  for (const std::filesystem::path& other : files) {
    if (other == files.front() || !CodeDiffers(files.front(), other).value_or(false)) continue;
    return absl::FailedPreconditionError("conflict: " + files.front().native() + " and " +
                                         other.native() + " have one build-id but different code");
  }
  return absl::OkStatus();
}

}  // namespace typesight
