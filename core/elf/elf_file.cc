#include "core/elf/elf_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/base/status_macros.h"

namespace typesight {
namespace {

void StartLibelf() { [[maybe_unused]] static const unsigned kVersion = elf_version(EV_CURRENT); }

}  // namespace

absl::StatusOr<ElfFile> ElfFile::Open(const std::filesystem::path& path) {
  if (path.stem().extension() == ".ko" &&
      (path.extension() == ".xz" || path.extension() == ".zst")) {
    ASSIGN_OR_RETURN(const Mapping input, Mapping::OfFile(path));
    return Inflated(path.extension() == ".xz" ? Compression::kXz : Compression::kZstd,
                    input.bytes(), path);
  }
  StartLibelf();
  ElfFile file;
  file.path_ = path;
  ASSIGN_OR_RETURN(file.descriptor_, FileDescriptor::OpenToRead(path));
  file.elf_.reset(elf_begin(file.descriptor_.get(), ELF_C_READ_MMAP, nullptr));
  RETURN_IF_ERROR(file.ReadHeaders());
  return file;
}

absl::StatusOr<ElfFile> ElfFile::Inflated(Compression method, Bytes input,
                                          const std::filesystem::path& path) {
  ASSIGN_OR_RETURN(Mapping output, Mapping::Anonymous(InflatedLimit(input.size())));
  const std::optional<size_t> size = Inflate(method, input, output.bytes());
  if (!size) return absl::InvalidArgumentError(path.native() + " is damaged, or inflates too far");
  StartLibelf();
  ElfFile file;
  file.path_ = path;
  file.elf_.reset(elf_memory(reinterpret_cast<char*>(output.bytes().data()), *size));
  file.memory_.push_back(std::move(output));
  RETURN_IF_ERROR(file.ReadHeaders());
  return file;
}

absl::Status ElfFile::ReadHeaders() {
  const auto refuse = [&](std::string_view cause) {
    return absl::InvalidArgumentError(fmt::format("{} {}", path_.native(), cause));
  };
  if (gelf_getehdr(elf(), &header_) == nullptr) return refuse("is not an ELF file");
  size_t count = 0;
  size_t names = 0;
  // libelf reports section headers that lie beyond the end as none.
  if (elf_getshdrnum(elf(), &count) != 0 || (count == 0 && header_.e_shoff != 0) ||
      elf_getshdrstrndx(elf(), &names) != 0) {
    return refuse("is cut short");
  }
  const Bytes file = bytes();
  sections_.resize(count);
  for (size_t number = 1; number < count; ++number) {
    ElfSection& section = sections_[number];
    section.handle = elf_getscn(elf(), number);
    if (gelf_getshdr(section.handle, &section.header) == nullptr) return refuse("is cut short");
    if (const char* name = elf_strptr(elf(), names, section.header.sh_name)) section.name = name;
    if (section.header.sh_type == SHT_NOBITS || section.header.sh_size == 0) continue;
    ByteReader reader(file);
    reader.Take(section.header.sh_offset);
    section.contents = reader.Take(section.header.sh_size);
    if (reader.overran()) return refuse("is cut short");
  }
  return absl::OkStatus();
}

Cpu ElfFile::cpu() const {
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    return Cpu::kUnsupported;
  }
  switch (header_.e_machine) {
    case EM_X86_64:
      return Cpu::kX86_64;
    case EM_AARCH64:
      return Cpu::kArm64;
    case EM_PPC64:
      return Cpu::kPpc64le;
    default:
      return Cpu::kUnsupported;
  }
}

Bytes ElfFile::bytes() const {
  size_t size = 0;
  const char* start = elf_rawfile(elf(), &size);
  return {reinterpret_cast<const uint8_t*>(start), size};
}

std::vector<GElf_Phdr> ElfFile::ProgramHeaders() const {
  std::vector<GElf_Phdr> headers;
  for (GElf_Phdr next; gelf_getphdr(elf(), static_cast<int>(headers.size()), &next) != nullptr;) {
    headers.push_back(next);
  }
  return headers;
}

const ElfSection* ElfFile::Section(size_t number) const {
  return number != SHN_UNDEF && number < sections_.size() ? &sections_[number] : nullptr;
}

const ElfSection* ElfFile::Section(std::string_view name) const {
  return Section(std::ranges::find(sections_, name, &ElfSection::name) - sections_.begin());
}

const ElfSection* ElfFile::SectionOfType(uint32_t type) const {
  const auto type_of = [](const ElfSection& section) { return section.header.sh_type; };
  return Section(std::ranges::find(sections_, type, type_of) - sections_.begin());
}

Bytes ElfFile::Contents(std::string_view name) const {
  const ElfSection* section = Section(name);
  return section != nullptr ? section->contents : Bytes();
}

Bytes ElfFile::BytesAt(Address address) const {
  for (const ElfSection& section : sections_) {
    const uint64_t offset = address - section.header.sh_addr;
    if (section.is_loaded() && offset < section.contents.size()) {
      return section.contents.subspan(offset);
    }
  }
  return {};
}

void ElfFile::Replace(ElfSection& section, Mapping contents) {
  section.header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
  gelf_update_shdr(section.handle, &section.header);
  // Some versions of libdw read the raw data and others the converted.
  for (Elf_Data* data :
       {elf_rawdata(section.handle, nullptr), elf_getdata(section.handle, nullptr)}) {
    if (data == nullptr) continue;
    data->d_buf = contents.bytes().data();
    data->d_size = contents.bytes().size();
  }
  section.contents = contents.bytes();
  memory_.push_back(std::move(contents));
}

void ElfFile::Hide(ElfSection& section) {
  section.header.sh_type = SHT_NOBITS;
  section.contents = {};
  gelf_update_shdr(section.handle, &section.header);
}

void ElfFile::Move(ElfSection& section, Address address) {
  section.header.sh_addr = address;
  gelf_update_shdr(section.handle, &section.header);
}

}  // namespace typesight
