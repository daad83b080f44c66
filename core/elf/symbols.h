#pragma once

#include <string_view>
#include <vector>

#include "core/elf/elf_file.h"
#include "core/program/image.h"

namespace typesight {

// An entry of a symbol table, with the address that we give it.
struct ElfSymbol {
  std::string_view name;  // Without a version.
  Address address = 0;
  uint64_t size = 0;
  const ElfSection* section = nullptr;  // Null if it is undefined or absolute.
  uint8_t type = STT_NOTYPE;
  uint8_t other = 0;
  bool is_global = false;
  bool is_import = false;
};

// Every entry, so that a symbol's number is its position. Empty if `table` is null or no table.
std::vector<ElfSymbol> ReadSymbolTable(const ElfFile& file, const ElfSection* table);

// Fills the image's symbols and names from all the tables of both files, which may be one.
void ReadSymbols(const ElfFile& main, const ElfFile& debug, Image& image);

}  // namespace typesight
