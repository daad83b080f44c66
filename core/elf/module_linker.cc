#include "core/elf/module_linker.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/base/bits.h"
#include "core/base/status_macros.h"
#include "core/elf/symbols.h"
#include "core/program/image.h"

namespace typesight {
namespace {

// What a relocation's target is measured from.
enum class Anchor : uint8_t { kZero, kPlace, kPage, kToc };

// A relocation puts `bits` bits of its value, from bit `shift` up, at bit `position` of its place.
struct Field {
  uint32_t type;
  Anchor anchor;
  uint8_t bits;
  uint8_t shift = 0;
  uint8_t position = 0;
  enum : uint8_t {
    kPlain,
    kRounded,  // The upper half of a value whose lower half will be added with its sign.
    kSplit,    // The immediate of arm64's adr and adrp, whose two lowest bits lie apart.
  } form = kPlain;
};

constexpr Field kX86Fields[] = {
    {R_X86_64_64, Anchor::kZero, 64},     {R_X86_64_32, Anchor::kZero, 32},
    {R_X86_64_32S, Anchor::kZero, 32},    {R_X86_64_PC32, Anchor::kPlace, 32},
    {R_X86_64_PLT32, Anchor::kPlace, 32}, {R_X86_64_PC64, Anchor::kPlace, 64},
};

constexpr Field kArm64Fields[] = {
    {R_AARCH64_ABS64, Anchor::kZero, 64},
    {R_AARCH64_ABS32, Anchor::kZero, 32},
    {R_AARCH64_PREL64, Anchor::kPlace, 64},
    {R_AARCH64_PREL32, Anchor::kPlace, 32},
    {R_AARCH64_CALL26, Anchor::kPlace, 26, 2},
    {R_AARCH64_JUMP26, Anchor::kPlace, 26, 2},
    {R_AARCH64_CONDBR19, Anchor::kPlace, 19, 2, 5},
    {R_AARCH64_LD_PREL_LO19, Anchor::kPlace, 19, 2, 5},
    {R_AARCH64_TSTBR14, Anchor::kPlace, 14, 2, 5},
    {R_AARCH64_ADR_PREL_LO21, Anchor::kPlace, 19, 2, 5, Field::kSplit},
    {R_AARCH64_ADR_PREL_PG_HI21, Anchor::kPage, 19, 14, 5, Field::kSplit},
    {R_AARCH64_ADR_PREL_PG_HI21_NC, Anchor::kPage, 19, 14, 5, Field::kSplit},
    {R_AARCH64_ADD_ABS_LO12_NC, Anchor::kZero, 12, 0, 10},
    {R_AARCH64_LDST8_ABS_LO12_NC, Anchor::kZero, 12, 0, 10},
    {R_AARCH64_LDST16_ABS_LO12_NC, Anchor::kZero, 11, 1, 10},
    {R_AARCH64_LDST32_ABS_LO12_NC, Anchor::kZero, 10, 2, 10},
    {R_AARCH64_LDST64_ABS_LO12_NC, Anchor::kZero, 9, 3, 10},
    {R_AARCH64_LDST128_ABS_LO12_NC, Anchor::kZero, 8, 4, 10},
    {R_AARCH64_MOVW_UABS_G0_NC, Anchor::kZero, 16, 0, 5},
    {R_AARCH64_MOVW_UABS_G1_NC, Anchor::kZero, 16, 16, 5},
    {R_AARCH64_MOVW_UABS_G2_NC, Anchor::kZero, 16, 32, 5},
    {R_AARCH64_MOVW_UABS_G3, Anchor::kZero, 16, 48, 5},
};

constexpr Field kPpc64Fields[] = {
    {R_PPC64_ADDR64, Anchor::kZero, 64},
    {R_PPC64_ADDR32, Anchor::kZero, 32},
    {R_PPC64_REL64, Anchor::kPlace, 64},
    {R_PPC64_REL32, Anchor::kPlace, 32},
    {R_PPC64_REL24, Anchor::kPlace, 24, 2, 2},
    {R_PPC64_REL14, Anchor::kPlace, 14, 2, 2},
    {R_PPC64_REL16_LO, Anchor::kPlace, 16},
    {R_PPC64_REL16_HA, Anchor::kPlace, 16, 16, 0, Field::kRounded},
    {R_PPC64_TOC16, Anchor::kToc, 16},
    {R_PPC64_TOC16_LO, Anchor::kToc, 16},
    {R_PPC64_TOC16_DS, Anchor::kToc, 14, 2, 2},
    {R_PPC64_TOC16_LO_DS, Anchor::kToc, 14, 2, 2},
    {R_PPC64_TOC16_HA, Anchor::kToc, 16, 16, 0, Field::kRounded},
    {118, Anchor::kZero, 0},  // R_PPC64_ENTRY only marks an entry that could be shortened.
};

std::span<const Field> FieldsOf(Cpu cpu) {
  switch (cpu) {
    case Cpu::kX86_64:
      return kX86Fields;
    case Cpu::kArm64:
      return kArm64Fields;
    case Cpu::kPpc64le:
      return kPpc64Fields;
    default:
      return {};
  }
}

uint64_t WithBits(uint64_t word, uint64_t value, int bits, int position) {
  const uint64_t mask = LowBits(bits) << position;
  return (word & ~mask) | (value << position & mask);
}

void Patch(std::span<uint8_t> place, const Field& field, uint64_t value) {
  const size_t size = std::min(place.size(), sizeof(uint64_t));
  uint64_t word = 0;
  std::memcpy(&word, place.data(), size);
  if (field.form == Field::kRounded) value += 0x8000;
  if (field.form == Field::kSplit) word = WithBits(word, value >> (field.shift - 2), 2, 29);
  word = WithBits(word, value >> field.shift, field.bits, field.position);
  std::memcpy(place.data(), &word, size);
}

// Sections are kept apart, so that the end of one is never taken for the start of the next.
absl::Status PlaceSections(ElfFile& file) {
  constexpr uint64_t kSpacing = 64;
  constexpr uint64_t kMaxSize = 512 << 20;
  uint64_t size = 0;
  for (const bool is_text : {true, false}) {
    for (ElfSection& section : file.sections()) {
      if (!section.is_loaded() || (section.name == ".text") != is_text) continue;
      if (section.header.sh_size > kMaxSize - std::min(size, kMaxSize)) {
        return absl::InvalidArgumentError(file.path().native() + " is too large for a module");
      }
      file.Move(section, kModuleBase + size);
      size += (section.header.sh_size / kSpacing + 1) * kSpacing;
    }
  }
  return absl::OkStatus();
}

absl::Status Apply(ElfFile& file, Bytes relocations, std::span<const ElfSymbol> symbols,
                   Address toc, ElfSection& section) {
  ASSIGN_OR_RETURN(Mapping copy, Mapping::Anonymous(section.contents.size()));
  std::ranges::copy(section.contents, copy.bytes().begin());
  const std::span<const Field> fields = FieldsOf(file.cpu());
  for (ByteReader entries(relocations); !entries.done();) {
    const auto entry = entries.Fixed<Elf64_Rela>();
    const uint32_t type = ELF64_R_TYPE(entry.r_info);
    const size_t number = ELF64_R_SYM(entry.r_info);
    if (type == 0) continue;
    const auto field = std::ranges::find(fields, type, &Field::type);
    if (field == fields.end() || number >= symbols.size() ||
        entry.r_offset >= copy.bytes().size()) {
      return absl::InvalidArgumentError(fmt::format(
          "{} has a relocation (type {}, in {}) that kernel modules do not: link it first",
          file.path().native(), type, section.name));
    }
    const Address place = section.header.sh_addr + entry.r_offset;
    uint64_t value = symbols[number].address + entry.r_addend;
    if (field->anchor == Anchor::kPlace) value -= place;
    if (field->anchor == Anchor::kPage) value -= place & ~Address{0xfff};
    if (field->anchor == Anchor::kToc) value -= toc;
    Patch(copy.bytes().subspan(entry.r_offset), *field, value);
  }
  file.Replace(section, std::move(copy));
  return absl::OkStatus();
}

}  // namespace

absl::Status LinkModule(ElfFile& file) {
  // An alt file calls itself relocatable, but has no symbols.
  if (file.header().e_type != ET_REL || file.SectionOfType(SHT_SYMTAB) == nullptr) {
    return absl::OkStatus();
  }
  if (file.cpu() == Cpu::kUnsupported) {
    return absl::InvalidArgumentError(file.path().native() +
                                      " is a relocatable file for an unsupported CPU");
  }
  RETURN_IF_ERROR(PlaceSections(file));
  const std::vector<ElfSymbol> symbols = ReadSymbolTable(file, file.SectionOfType(SHT_SYMTAB));
  // The TOC is wherever its undefined symbol was put, since all references to it are relative.
  const auto toc_symbol = std::ranges::find(symbols, ".TOC.", &ElfSymbol::name);
  const Address toc = toc_symbol != symbols.end() ? toc_symbol->address : 0;
  std::vector<bool> is_done(file.sections().size());
  for (const ElfSection& table : file.sections()) {
    const size_t target = table.header.sh_info;
    if (table.header.sh_type != SHT_RELA || target >= is_done.size() || is_done[target]) continue;
    is_done[target] = true;
    ElfSection& section = file.sections()[target];
    if (section.contents.empty() || (section.header.sh_flags & SHF_COMPRESSED) != 0) continue;
    RETURN_IF_ERROR(Apply(file, table.contents, symbols, toc, section));
  }
  return absl::OkStatus();
}

// The kernel's layout_sections takes the executable sections in the file's order, each at its own
// alignment. Those for initialisation go elsewhere, and are freed.
std::vector<ModuleCode> LayOutModuleCode(const ElfFile& file) {
  std::vector<ModuleCode> code;
  if (file.header().e_type != ET_REL) return code;
  uint64_t distance = 0;
  for (const ElfSection& section : file.sections()) {
    if (!section.is_code() || section.name.starts_with(".init")) continue;
    // The loader sizes these stubs itself, so the places of later sections are not known.
    if (section.name == ".plt" || section.name == ".stubs" ||
        section.name == ".text.ftrace_trampoline") {
      break;
    }
    distance = AlignUp(distance, section.header.sh_addralign);
    if (section.header.sh_size != 0) code.push_back({section.range(), distance});
    distance += section.header.sh_size;
  }
  return code;
}

}  // namespace typesight
