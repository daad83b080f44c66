#pragma once

#include <gelf.h>

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/address.h"
#include "core/base/byte_stream.h"
#include "core/base/cpu.h"
#include "core/base/file_descriptor.h"
#include "core/base/mapping.h"
#include "core/elf/compression.h"

namespace typesight {

struct ElfSection {
  std::string_view name;
  GElf_Shdr header = {};
  Bytes contents;  // Empty if the file does not hold them.
  Elf_Scn* handle = nullptr;

  AddressRange range() const { return {header.sh_addr, header.sh_addr + header.sh_size}; }
  bool is_loaded() const { return (header.sh_flags & SHF_ALLOC) != 0; }
  bool is_code() const { return is_loaded() && (header.sh_flags & SHF_EXECINSTR) != 0; }
  bool is_thread_local() const { return (header.sh_flags & SHF_TLS) != 0; }
};

// One mapped ELF file whose sections lie within it. Changes are made in memory only, and are seen
// by whoever reads `elf()`.
class ElfFile {
 public:
  // Also a compressed kernel module, if its name says so.
  static absl::StatusOr<ElfFile> Open(const std::filesystem::path& path);

  // `path` is for messages.
  static absl::StatusOr<ElfFile> Inflated(Compression method, Bytes input,
                                          const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  Elf* elf() const { return elf_.get(); }
  int descriptor() const { return descriptor_.get(); }
  const GElf_Ehdr& header() const { return header_; }
  Cpu cpu() const;
  Bytes bytes() const;

  // In the file's order, so that a section's number is its position.
  std::span<const ElfSection> sections() const { return sections_; }
  std::span<ElfSection> sections() { return sections_; }
  std::vector<GElf_Phdr> ProgramHeaders() const;

  // Each of these is null where there is none.
  const ElfSection* Section(size_t number) const;
  const ElfSection* Section(std::string_view name) const;
  const ElfSection* SectionOfType(uint32_t type) const;

  // Empty if the section is missing.
  Bytes Contents(std::string_view name) const;

  // From a loaded address to the end of its section.
  Bytes BytesAt(Address address) const;

  // Gives a section new, uncompressed contents.
  void Replace(ElfSection& section, Mapping contents);
  void Hide(ElfSection& section);
  void Move(ElfSection& section, Address address);

 private:
  absl::Status ReadHeaders();

  std::filesystem::path path_;
  FileDescriptor descriptor_;  // libdw asks it where the file is, to find split units.
  std::vector<Mapping> memory_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_ = {nullptr, elf_end};
  GElf_Ehdr header_ = {};
  std::vector<ElfSection> sections_;
};

}  // namespace typesight
