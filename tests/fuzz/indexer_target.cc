// The input is one or more ELF files, end to end: a program, and its debug, alt or dwp file.
#include <elf.h>

#include "core/base/hash.h"
#include "core/dwarf/unit_ids.h"
#include "core/elf/file_identity.h"
#include "core/index/indexer.h"
#include "tests/fuzz/subjects.h"

namespace typesight {
namespace {

constexpr size_t kMostFiles = 4;

std::vector<Bytes> FilesIn(Bytes input) {
  std::vector<Bytes> files;
  for (ByteReader reader(input); !reader.done() && files.size() < kMostFiles;) {
    const std::string_view rest = AsText(reader.rest());
    files.push_back(reader.Take(std::min(rest.find(ELFMAG, 1), rest.size())));
  }
  return files;
}

// Does what the daemon's child processes do with uploads, and then what the daemon does with the
// index.
void FuzzIndexer(Bytes input) {
  BinaryFiles files;
  std::string name;
  for (const Bytes contents : FilesIn(input)) {
    FuzzBench().Write(name += 'f', AsText(contents));
    const std::filesystem::path path = FuzzBench() / name;
    const absl::StatusOr<FileIdentity> file = Identify(path);
    if (!file.ok()) continue;
    if (file->has_code) files.executable = path;
    if (file->has_dwarf) files.debug = path;
    if (file->is_alt) files.alt = path;
    if (file->is_dwp) files.dwp = path;
  }
  CountPackagedUnits(files.dwp, files.debug).IgnoreError();
  CheckSameCode({files.executable, files.debug}).IgnoreError();
  const std::filesystem::path index = FuzzBench() / "index";
  if (BuildIndex(files, index, {}).ok()) Require(AskAboutIndex(index, HashText(AsText(input))));
}

// Each section, and the headers. Code and DIEs have the most behind them, so they count more.
std::vector<Bytes> ElfParts(Bytes input) {
  std::vector<Bytes> parts;
  for (const Bytes file : FilesIn(input)) {
    const auto slice = [&](uint64_t offset, uint64_t size) {
      ByteReader reader(file);
      reader.Take(offset);
      return reader.Take(size);
    };
    const auto header = ByteReader(file).Fixed<Elf64_Ehdr>();
    const Bytes table = slice(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    parts.push_back(slice(0, sizeof(header) + header.e_phnum * sizeof(Elf64_Phdr)));
    parts.push_back(table);
    const auto names = ByteReader(slice(header.e_shoff + header.e_shstrndx * sizeof(Elf64_Shdr),
                                        sizeof(Elf64_Shdr)))
                           .Fixed<Elf64_Shdr>();
    for (ByteReader reader(table); !reader.done();) {
      const auto section = reader.Fixed<Elf64_Shdr>();
      const std::string_view name = AsText(slice(names.sh_offset + section.sh_name, 11));
      const bool is_rich = name == ".debug_info" || name.starts_with(".text");
      parts.insert(parts.end(), is_rich ? 8 : 1, slice(section.sh_offset, section.sh_size));
    }
  }
  return parts;
}

Seeds CompileSeeds() { return MakeFiles("'" TESTS_FOLDER "/fuzz/binaries.sh'"); }

}  // namespace

const FuzzTarget kIndexerTarget = {"indexer", FuzzIndexer, CompileSeeds, ElfParts};

}  // namespace typesight
