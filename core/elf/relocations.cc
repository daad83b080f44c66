#include "core/elf/relocations.h"

#include <algorithm>
#include <bit>

#include "core/elf/symbols.h"

namespace typesight {
namespace {

constexpr uint32_t kRelrSection = 19;  // SHT_RELR, which older C libraries lack.

// One CPU's numbers for the relocations that a loader applies.
struct DynamicTypes {
  uint32_t relative, absolute, global_data, jump_slot;
  uint32_t thread_offset, tls_module, tls_offset, tls_descriptor;
  uint64_t tls_bias;  // What __tls_get_addr adds to the offset that it is given.
};

DynamicTypes DynamicTypesOf(Cpu cpu) {
  switch (cpu) {
    case Cpu::kArm64:
      return {R_AARCH64_RELATIVE,   R_AARCH64_ABS64,     R_AARCH64_GLOB_DAT,
              R_AARCH64_JUMP_SLOT,  R_AARCH64_TLS_TPREL, R_AARCH64_TLS_DTPMOD,
              R_AARCH64_TLS_DTPREL, R_AARCH64_TLSDESC,   0};
    case Cpu::kPpc64le:
      return {R_PPC64_RELATIVE, R_PPC64_ADDR64,  R_PPC64_GLOB_DAT,
              R_PPC64_JMP_SLOT, R_PPC64_TPREL64, R_PPC64_DTPMOD64,
              R_PPC64_DTPREL64, UINT32_MAX,      0x8000};
    default:
      return {R_X86_64_RELATIVE,  R_X86_64_64,      R_X86_64_GLOB_DAT,
              R_X86_64_JUMP_SLOT, R_X86_64_TPOFF64, R_X86_64_DTPMOD64,
              R_X86_64_DTPOFF64,  R_X86_64_TLSDESC, 0};
  }
}

class RelocationReader {
 public:
  RelocationReader(const ElfFile& file, const Image& image, std::span<uint8_t> bytes)
      : file_(file), image_(image), bytes_(bytes), types_(DynamicTypesOf(file.cpu())) {}

  std::vector<Relocation> Read() && {
    const std::vector<ElfSymbol> symbols = ReadSymbolTable(file_, file_.SectionOfType(SHT_DYNSYM));
    for (const ElfSection& section : file_.sections()) {
      if (!section.is_loaded()) continue;
      if (section.header.sh_type == kRelrSection) ReadPacked(section.contents);
      if (section.header.sh_type != SHT_RELA) continue;
      for (ByteReader entries(section.contents); !entries.done();) {
        const auto entry = entries.Fixed<Elf64_Rela>();
        const size_t number = ELF64_R_SYM(entry.r_info);
        if (!IsConstant(entry.r_offset)) continue;
        Add(entry, number != 0 && number < symbols.size() ? &symbols[number] : nullptr);
      }
    }
    std::ranges::stable_sort(relocations_, {}, &Relocation::slot);
    // The second word of a tls_index has a relocation only where the symbol can be interposed.
    for (const Relocation& offset : tls_offsets_) {
      const auto index = std::ranges::lower_bound(relocations_, offset.slot - sizeof(Address), {},
                                                  &Relocation::slot);
      if (index != relocations_.end() && index->slot + sizeof(Address) == offset.slot &&
          index->kind == RelocationKind::kTlsIndex) {
        index->target = offset.target;
      }
    }
    return std::move(relocations_);
  }

 private:
  bool IsConstant(Address slot) const {
    const Section* section = image_.SectionAt(slot);
    return section != nullptr &&
           (section->kind == SectionKind::kGot || section->kind == SectionKind::kReadOnly);
  }

  uint64_t WordAt(Address slot) const { return ByteReader(file_.BytesAt(slot)).Fixed<uint64_t>(); }

  void Add(const Elf64_Rela& entry, const ElfSymbol* symbol) {
    const uint32_t type = ELF64_R_TYPE(entry.r_info);
    const Address slot = entry.r_offset;
    const Address thread_local_target =
        (symbol != nullptr ? symbol->address : kThreadLocalBase) + entry.r_addend;
    if (type == types_.relative) {
      relocations_.push_back({slot, static_cast<Address>(entry.r_addend)});
    } else if (type == types_.thread_offset) {
      relocations_.push_back({slot, thread_local_target, RelocationKind::kThreadOffset});
    } else if (type == types_.tls_descriptor) {
      relocations_.push_back({slot, thread_local_target, RelocationKind::kTlsDescriptor});
    } else if (type == types_.tls_module) {
      const uint64_t offset = WordAt(slot + sizeof(Address)) + types_.tls_bias;
      relocations_.push_back({slot, kThreadLocalBase + offset, RelocationKind::kTlsIndex});
    } else if (type == types_.tls_offset) {
      tls_offsets_.push_back({slot, thread_local_target});
    } else if (symbol != nullptr && (symbol->is_import || symbol->type != STT_GNU_IFUNC) &&
               (type == types_.absolute || type == types_.global_data ||
                type == types_.jump_slot)) {
      relocations_.push_back({slot, symbol->address + entry.r_addend});
    } else if (type != 0) {
      Forget(slot);
    }
  }

  void Forget(Address slot) {
    const Section& section = *image_.SectionAt(slot);
    if (section.has_contents == 0 || section.range.end - slot < sizeof(Address)) return;
    std::fill_n(&bytes_[section.contents + (slot - section.range.begin)], sizeof(Address), 0);
  }

  // An even word is a slot. An odd one is a bitmap of the 63 slots after the last.
  void ReadPacked(Bytes contents) {
    Address next = 0;
    const auto add = [&](Address slot) {
      if (IsConstant(slot)) relocations_.push_back({slot, WordAt(slot)});
    };
    for (ByteReader words(contents); !words.done();) {
      const auto word = words.Fixed<uint64_t>();
      if (word % 2 == 0) {
        add(word);
        next = word + sizeof(Address);
        continue;
      }
      for (uint64_t bits = word >> 1; bits != 0; bits &= bits - 1) {
        add(next + std::countr_zero(bits) * sizeof(Address));
      }
      next += 63 * sizeof(Address);
    }
  }

  const ElfFile& file_;
  const Image& image_;
  std::span<uint8_t> bytes_;
  const DynamicTypes types_;
  std::vector<Relocation> relocations_;
  std::vector<Relocation> tls_offsets_;
};

}  // namespace

std::vector<Relocation> ReadRelocations(const ElfFile& file, const Image& image,
                                        std::span<uint8_t> bytes) {
  return RelocationReader(file, image, bytes).Read();
}

}  // namespace typesight
