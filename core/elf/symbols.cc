#include "core/elf/symbols.h"

#include <algorithm>
#include <tuple>

#include "absl/container/flat_hash_set.h"

namespace typesight {
namespace {

// Imports are numbered from 1.
Address ImportAddress(const ElfFile& file, size_t number) {
  return file.header().e_type == ET_REL ? kModuleBase - number * kModuleImportSpacing
                                        : kImportAddresses.begin + number * kImportSpacing;
}

Address AddressOf(const ElfFile& file, const GElf_Sym& entry, const ElfSection* section) {
  if (GELF_ST_TYPE(entry.st_info) == STT_TLS) return kThreadLocalBase + entry.st_value;
  if (file.header().e_type == ET_REL && section != nullptr) {
    return section->header.sh_addr + entry.st_value;
  }
  const bool may_be_thumb =
      file.header().e_machine == EM_ARM && GELF_ST_TYPE(entry.st_info) == STT_FUNC;
  return may_be_thumb ? entry.st_value & ~Address{1} : entry.st_value;
}

// A symbol on its way into the image.
struct Candidate {
  Symbol symbol;
  std::string_view name;
  Address section_end = 0;
  bool is_label = false;  // Untyped, as assembly and linker scripts leave them.

  Address end() const { return symbol.address + std::min(symbol.size, ~symbol.address); }
};

// Those that name something in memory: not Arm's mapping symbols, nor the assembler's own labels.
bool NamesMemory(const ElfSymbol& entry) {
  if (entry.name.empty() || entry.section == nullptr || !entry.section->is_loaded()) return false;
  if (entry.type == STT_SECTION || entry.type == STT_FILE) return false;
  if (entry.type != STT_NOTYPE || entry.is_global || entry.name == ".TOC.") return true;
  if (entry.name.starts_with('$') || entry.name.starts_with(".L")) return false;
  return entry.size != 0 || entry.section->is_code();
}

// The kernel names the padding before each function.
bool IsPadding(const Candidate& candidate) {
  return candidate.name.starts_with("__pfx_") || candidate.name.starts_with("__cfi_");
}

SymbolKind KindOf(const ElfSymbol& entry) {
  if (entry.is_import) return SymbolKind::kImport;
  if (entry.type == STT_TLS) return SymbolKind::kThreadLocal;
  const bool is_code = entry.section->is_code() && entry.section->range().Contains(entry.address);
  return is_code && entry.type != STT_OBJECT ? SymbolKind::kFunction : SymbolKind::kObject;
}

void Collect(const ElfFile& file, uint32_t table_type, std::vector<Candidate>& candidates) {
  const bool has_imports = table_type == SHT_DYNSYM || file.header().e_type == ET_REL;
  const bool has_local_entries = file.cpu() == Cpu::kPpc64le;
  for (const ElfSymbol& entry : ReadSymbolTable(file, file.SectionOfType(table_type))) {
    if (entry.is_import ? !has_imports || entry.name.empty() : !NamesMemory(entry)) continue;
    Symbol symbol = {.address = entry.address,
                     .size = entry.is_import ? 0 : entry.size,
                     .kind = KindOf(entry),
                     .is_global = entry.is_global};
    if (has_local_entries) symbol.local_entry = PPC64_LOCAL_ENTRY_OFFSET(entry.other);
    candidates.push_back({symbol, entry.name, entry.is_import ? 0 : entry.section->range().end,
                          entry.type == STT_NOTYPE});
  }
}

void CollectSections(const ElfFile& file, std::vector<Candidate>& candidates) {
  for (const ElfSection& section : file.sections()) {
    if (!section.is_loaded() || section.header.sh_size == 0) continue;
    candidates.push_back(
        {.symbol = {.address = section.header.sh_addr, .kind = SymbolKind::kObject},
         .name = section.name,
         .is_label = true});
  }
}

// Among aliases the largest wins, then one with a type, and then the last in the table, where
// globals follow locals. LLVM's tools choose the same, so profiles from both can be merged.
void SortByPreference(std::vector<Candidate>& candidates) {
  std::ranges::reverse(candidates);
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) {
    return std::tuple(candidate.symbol.address, ~candidate.symbol.size, candidate.is_label);
  });
}

// A function without a size reaches to the next symbol, unless a sized one covers it: then it is
// an alias, or only a label that an address can be given from.
void SettleSizes(std::vector<Candidate>& candidates) {
  Address covered_until = 0;
  const Symbol* last_sized = nullptr;
  for (Candidate& candidate : candidates) {
    Symbol& symbol = candidate.symbol;
    if (symbol.size != 0) {
      covered_until = std::max(covered_until, candidate.end());
      last_sized = &symbol;
    } else if (symbol.kind != SymbolKind::kFunction) {
      continue;
    } else if (symbol.address >= covered_until) {
      const auto next =
          std::ranges::upper_bound(candidates, symbol.address, {},
                                   [](const Candidate& each) { return each.symbol.address; });
      const Address next_start = next == candidates.end() ? UINT64_MAX : next->symbol.address;
      symbol.size = std::min(next_start, candidate.section_end) - symbol.address;
    } else if (last_sized->address == symbol.address && !candidate.is_label) {
      symbol.size = last_sized->size;
    } else {
      symbol.kind = SymbolKind::kObject;
    }
  }
}

std::vector<SymbolTail> TailsOf(std::span<const Symbol> symbols) {
  std::vector<SymbolTail> tails;
  std::vector<size_t> open;  // The symbols around the current address, the innermost last.
  const auto end_of = [&](size_t position) {
    return symbols[position].address + symbols[position].size;
  };
  const auto close_until = [&](Address address) {
    while (!open.empty() && end_of(open.back()) <= address) {
      const Address end = end_of(open.back());
      while (!open.empty() && end_of(open.back()) <= end) open.pop_back();
      if (!open.empty()) tails.push_back({end, open.back()});
    }
  };
  for (size_t position = 0; position < symbols.size(); ++position) {
    if (position != 0 && symbols[position - 1].address == symbols[position].address) continue;
    close_until(symbols[position].address);
    open.push_back(position);
  }
  close_until(UINT64_MAX);
  return tails;
}

}  // namespace

std::vector<ElfSymbol> ReadSymbolTable(const ElfFile& file, const ElfSection* table) {
  std::vector<ElfSymbol> symbols;
  const ElfSection* strings = table != nullptr ? file.Section(table->header.sh_link) : nullptr;
  if (strings == nullptr) return symbols;
  Elf_Data* entries = elf_getdata(table->handle, nullptr);
  const ElfSection* extension = file.SectionOfType(SHT_SYMTAB_SHNDX);
  Elf_Data* large_numbers = extension != nullptr && table->header.sh_type == SHT_SYMTAB
                                ? elf_getdata(extension->handle, nullptr)
                                : nullptr;
  symbols.reserve(table->contents.size() / sizeof(Elf64_Sym));
  GElf_Sym entry;
  Elf32_Word large_number = 0;
  size_t imports = 0;
  for (int number = 0; gelf_getsymshndx(entries, large_numbers, number, &entry, &large_number);
       ++number) {
    const std::string_view name = TextAt(strings->contents, entry.st_name);
    const ElfSection* section =
        file.Section(entry.st_shndx < SHN_LORESERVE ? entry.st_shndx : large_number);
    const bool is_import = number != 0 && entry.st_shndx == SHN_UNDEF;
    symbols.push_back(
        {.name = name.substr(0, name.find('@')),
         .address = is_import ? ImportAddress(file, ++imports) : AddressOf(file, entry, section),
         .size = entry.st_size,
         .section = section,
         .type = static_cast<uint8_t>(GELF_ST_TYPE(entry.st_info)),
         .other = entry.st_other,
         .is_global = GELF_ST_BIND(entry.st_info) != STB_LOCAL,
         .is_import = is_import});
  }
  return symbols;
}

void ReadSymbols(const ElfFile& main, const ElfFile& debug, Image& image) {
  std::vector<Candidate> candidates;
  const bool is_module = main.header().e_type == ET_REL;
  if (is_module) CollectSections(main, candidates);
  Collect(main, SHT_DYNSYM, candidates);
  const ElfFile& full = !is_module && debug.SectionOfType(SHT_SYMTAB) != nullptr ? debug : main;
  absl::StatusOr<ElfFile> mini;
  // MiniDebugInfo: the symbols that some distributions leave when they strip a file.
  if (const Bytes packed = main.Contents(".gnu_debugdata");
      !packed.empty() && full.SectionOfType(SHT_SYMTAB) == nullptr) {
    mini = ElfFile::Inflated(Compression::kXz, packed, main.path());
  }
  Collect(mini.ok() ? *mini : full, SHT_SYMTAB, candidates);
  SortByPreference(candidates);
  SettleSizes(candidates);

  StringTableBuilder names;
  std::vector<Symbol> symbols;
  std::vector<std::pair<std::string_view, uint32_t>> by_name;
  absl::flat_hash_set<StringId> aliases;
  for (Candidate& candidate : candidates) {
    if (IsPadding(candidate)) continue;
    if (symbols.empty() || symbols.back().address != candidate.symbol.address) aliases.clear();
    candidate.symbol.name = names.Intern(candidate.name);
    candidate.symbol.size = candidate.end() - candidate.symbol.address;
    // A global is in both tables. Locals of one name are functions that the linker folded.
    if (candidate.symbol.is_global != 0 && !aliases.insert(candidate.symbol.name).second) continue;
    by_name.emplace_back(candidate.name, symbols.size());
    symbols.push_back(candidate.symbol);
  }
  std::ranges::sort(by_name);
  std::vector<uint32_t> positions(by_name.size());
  std::ranges::transform(by_name, positions.begin(),
                         [](const auto& entry) { return entry.second; });

  image.symbol_tails = Table(TailsOf(symbols));
  image.symbols = Table(std::move(symbols));
  image.symbols_by_name = Table(std::move(positions));
  image.names = std::move(names).Finish();
}

}  // namespace typesight
