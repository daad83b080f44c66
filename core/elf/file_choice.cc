#include "core/elf/file_choice.h"

#include <tuple>

namespace typesight {
namespace {

bool Has(const FileTraits& file, Contents any) { return (file.contents & any) != 0; }

// Of the files that have any of `needed`, the first whose `rank` is the highest.
std::optional<size_t> Best(std::span<const FileTraits> files, Contents needed, auto rank) {
  std::optional<size_t> best;
  for (size_t i = 0; i < files.size(); ++i) {
    if (Has(files[i], needed) && (!best || rank(files[i]) > rank(files[*best]))) best = i;
  }
  return best;
}

}  // namespace

FileTraits TraitsOf(const FileIdentity& file) {
  if (file.is_dwp) return {.contents = kHasDwp};
  if (file.is_alt) return {.contents = kHasAlt};
  return {.contents = (file.has_code ? kHasCode : 0) | (file.has_dwarf ? kHasDwarf : 0) |
                      (file.has_symbols ? kHasSymbols : 0),
          .dwarf_sections = file.dwarf_sections,
          .alt_id = file.alt_id};
}

FileChoice ChooseFiles(std::span<const FileTraits> files) {
  const auto all_equal = [](const FileTraits&) { return 0; };
  const auto fullness = [](const FileTraits& file) {
    return std::tuple(Has(file, kHasDwarf), file.dwarf_sections, Has(file, kHasSymbols));
  };
  FileChoice choice = {
      .executable = Best(files, kHasCode, all_equal),
      .debug = Best(files, kHasDwarf | kHasSymbols, fullness),
      .dwp = Best(files, kHasDwp, [](const FileTraits& file) { return file.packaged_units; })};
  const auto has_symbols = [&](std::optional<size_t> file) {
    return file && Has(files[*file], kHasSymbols);
  };
  if (!has_symbols(choice.executable) && !has_symbols(choice.debug)) {
    choice.symbols = Best(files, kHasSymbols, all_equal);
  }
  return choice;
}

}  // namespace typesight
