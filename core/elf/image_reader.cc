#include "core/elf/image_reader.h"

#include <algorithm>
#include <vector>

#include "core/elf/kernel_tables.h"
#include "core/elf/module_linker.h"
#include "core/elf/relocations.h"
#include "core/elf/symbols.h"

namespace typesight {
namespace {

bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) != 0;
}

// A library can have an interpreter too, as the C library does, but then it has a name.
bool IsProgram(const ElfFile& file) {
  if (file.header().e_type == ET_EXEC) return true;
  bool has_name = false;
  for (ByteReader entries(file.Contents(".dynamic")); !entries.done();) {
    const auto entry = entries.Fixed<Elf64_Dyn>();
    if (entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_PIE) != 0) return true;
    has_name |= entry.d_tag == DT_SONAME;
  }
  return !has_name && file.Section(".interp") != nullptr;
}

ImageTraits ImageTraitsOf(const ElfFile& file, const Image& image) {
  ImageTraits traits = {.cpu = file.cpu()};
  traits.is_kernel = std::ranges::any_of(file.sections(), [](const ElfSection& section) {
    return IsOneOf(section.name, {".data..percpu", "__ex_table", "__ksymtab", ".modinfo"});
  });
  traits.has_fixed_address = file.header().e_type != ET_DYN;
  traits.is_relocatable = file.header().e_type == ET_REL;
  traits.is_executable = IsProgram(file);
  for (const GElf_Phdr& header : file.ProgramHeaders()) {
    if (header.p_type != PT_TLS) continue;
    traits.tls_size = header.p_memsz;
    traits.tls_template = header.p_vaddr;
    traits.tls_alignment = std::clamp<uint64_t>(header.p_align, 1, 1 << 15);
  }
  if (traits.cpu == Cpu::kPpc64le) {
    const ElfSection* got = file.Section(".got");
    traits.toc =
        image.AddressOf(".TOC.").value_or(got != nullptr ? got->header.sh_addr + 0x8000 : 0);
  }
  return traits;
}

std::vector<Segment> SegmentsOf(const ElfFile& file) {
  std::vector<Segment> segments;
  // A debug-only file's offsets are not the executable's.
  const auto is_missing = [](const ElfSection& section) {
    return section.is_code() && section.header.sh_type == SHT_NOBITS;
  };
  if (std::ranges::any_of(file.sections(), is_missing)) return segments;
  for (const ElfSection& section : file.sections()) {
    if (file.header().e_type != ET_REL || !section.is_loaded()) continue;
    segments.push_back({section.header.sh_addr, FileOffset{section.header.sh_offset},
                        section.contents.size(), section.is_code()});
  }
  for (const GElf_Phdr& header : file.ProgramHeaders()) {
    if (header.p_type != PT_LOAD) continue;
    segments.push_back({header.p_vaddr, FileOffset{header.p_offset}, header.p_filesz,
                        (header.p_flags & PF_X) != 0});
  }
  std::ranges::stable_sort(segments, {}, &Segment::address);
  return segments;
}

// Whether compilers put constants there: literals, jump tables, vtables. The kernel's are marked
// as writable. Other read-only sections are tables for the loader or the unwinder.
bool HoldsConstants(std::string_view name) {
  return name.find("rodata") != std::string_view::npos || name.starts_with(".data.rel.ro");
}

SectionKind KindOf(const ElfSection& section) {
  const bool is_plt = IsOneOf(section.name, {".plt", ".plt.sec", ".plt.got", ".iplt", ".glink"});
  if (section.is_code()) return is_plt ? SectionKind::kStubs : SectionKind::kCode;
  if (is_plt || IsOneOf(section.name, {".got", ".got.plt", ".toc", ".branch_lt"})) {
    return SectionKind::kGot;
  }
  const bool is_writable = (section.header.sh_flags & SHF_WRITE) != 0;
  return is_writable && !HoldsConstants(section.name) ? SectionKind::kData : SectionKind::kReadOnly;
}

// A section's own symbol is no way to call the function that it starts with.
Address AddressOf(const Elf64_Sym& symbol) {
  return ELF64_ST_TYPE(symbol.st_info) == STT_SECTION ? 0 : symbol.st_value;
}

// Relocations are loaded too, and like data they have their addresses in aligned words.
std::vector<Address> CodePointersIn(const ElfFile& file, const Image& image) {
  AddressRange code = {UINT64_MAX, 0};
  for (const Section& section : image.sections) {
    if (section.kind == SectionKind::kCode) {
      code = {std::min(code.begin, section.range.begin), section.range.end};
    }
  }
  std::vector<Address> pointers;
  size_t budget = file.bytes().size();  // Sections may share bytes of the file.
  for (const ElfSection& section : file.sections()) {
    if (!section.is_loaded() || section.is_code() || section.contents.size() > budget) continue;
    budget -= section.contents.size();
    ByteReader words(section.contents);
    for (words.Take(-section.header.sh_addr % sizeof(Address)); !words.done();) {
      const auto word = section.header.sh_type == SHT_DYNSYM ? AddressOf(words.Fixed<Elf64_Sym>())
                                                             : words.Fixed<Address>();
      if (word >= code.begin && word < code.end) pointers.push_back(word);
    }
  }
  std::ranges::sort(pointers);
  pointers.erase(std::ranges::unique(pointers).begin(), pointers.end());
  return pointers;
}

// Lays sections out in address order, without overlaps, and copies what the analysis reads.
class MemoryBuilder {
 public:
  // `variables` is a part of the constants that is written to all the same.
  MemoryBuilder(const ElfFile& file, AddressRange variables) {
    std::vector<const ElfSection*> loaded;
    size_t capacity = 0;
    for (const ElfSection& section : file.sections()) {
      if (!section.is_loaded() || section.is_thread_local()) continue;
      loaded.push_back(&section);
      capacity += section.contents.size();
    }
    bytes.reserve(std::min(capacity, file.bytes().size()));
    std::ranges::stable_sort(loaded, {}, &ElfSection::range);
    for (const ElfSection* section : loaded) {
      const AddressRange range = section->range();
      if (range.Contains(variables.begin) && variables.begin < variables.end &&
          variables.end <= range.end) {
        Add(*section, {range.begin, variables.begin}, KindOf(*section));
        Add(*section, variables, SectionKind::kData);
        Add(*section, {variables.end, range.end}, KindOf(*section));
      } else {
        Add(*section, range, KindOf(*section));
      }
    }
  }

  std::vector<Section> sections;
  std::vector<uint8_t> bytes;

 private:
  void Add(const ElfSection& source, AddressRange range, SectionKind kind) {
    if (range.begin >= range.end) return;
    if (!sections.empty() && range.begin < sections.back().range.end) return;
    Section& section = sections.emplace_back(Section{.range = range, .kind = kind});
    const bool is_read =
        kind == SectionKind::kReadOnly ? HoldsConstants(source.name) : kind != SectionKind::kData;
    // Only sections that share bytes of the file can exceed the capacity.
    if (!is_read || source.contents.size() != source.header.sh_size ||
        range.size() > bytes.capacity() - bytes.size()) {
      return;
    }
    section.contents = bytes.size();
    section.has_contents = 1;
    const Bytes contents = source.contents.subspan(range.begin - source.header.sh_addr);
    bytes.insert(bytes.end(), contents.data(), contents.data() + range.size());
  }
};

}  // namespace

Image ImageOf(const ElfFile& main, const ElfFile& debug) {
  Image image;
  ReadSymbols(main, debug, image);
  image.traits_row = Table(std::vector{ImageTraitsOf(main, image)});
  image.segments = Table(SegmentsOf(main));
  image.module_code = Table(LayOutModuleCode(main));

  MemoryBuilder memory(main, image.RangeBetween("__start_ro_after_init", "__end_ro_after_init"));
  // A module's code reaches imported variables directly, so they count as its memory.
  if (!image.symbols.empty() && image.traits().is_relocatable != 0 &&
      image.IsImport(image.symbols[0].address)) {
    memory.sections.insert(memory.sections.begin(),
                           {.range = {image.symbols[0].address, kModuleBase}});
  }
  image.sections = Table(std::move(memory.sections));
  if (image.traits().cpu != Cpu::kUnsupported) {
    image.relocations = ColdTable(ReadRelocations(main, image, memory.bytes));
    image.code_pointers = ColdTable(CodePointersIn(main, image));
    if (image.traits().is_kernel != 0) image.hidden_edges = ColdTable(ReadPatchSites(main, image));
  }
  image.bytes = ColdTable(std::move(memory.bytes));
  return image;
}

}  // namespace typesight
