// What a binary says without its debug information: memory, symbols, relocations and unwind data.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/base/address.h"
#include "core/base/byte_stream.h"
#include "core/base/cold_table.h"
#include "core/base/cpu.h"
#include "core/base/string_table.h"
#include "core/base/table.h"

namespace typesight {

enum class SectionKind : uint32_t {
  kCode,
  kStubs,     // Code that only forwards calls: the PLT.
  kReadOnly,  // Constants, also those that are written once by relocation.
  kGot,       // Addresses that the linker keeps: the GOT, the TOC and the PLT's slots.
  kData,
};

struct Section {
  AddressRange range;
  uint64_t contents = 0;  // Where its bytes start in Image::bytes.
  SectionKind kind = SectionKind::kData;
  uint32_t has_contents = 0;  // Never for kData, nor when there is only a debug file.
};

enum class SymbolKind : uint8_t { kFunction, kObject, kThreadLocal, kImport };

// An import has no address of its own, so it is given one in kImportAddresses, far from the next.
// Calls and pointers to it then work like any other.
inline constexpr AddressRange kImportAddresses = {0x4000'0000'0000'0000, 0x5000'0000'0000'0000};
inline constexpr uint64_t kImportSpacing = uint64_t{1} << 32;

// Thread-local variables are given addresses too: this plus their offset in the module's block.
inline constexpr Address kThreadLocalBase = 0x5000'0000'0000'0000;

// A kernel module's sections have no addresses, so they are laid out from here, and each is named
// by a symbol. Its imports lie just below, within reach of a call instruction.
inline constexpr Address kModuleBase = 0xffff'ffff'c000'0000;
inline constexpr uint64_t kModuleImportSpacing = 32 << 10;

struct Symbol {
  Address address = 0;
  uint64_t size = 0;                 // A function without a stated size reaches to the next symbol.
  StringId name = StringId::kEmpty;  // Raw, without a version.
  SymbolKind kind = SymbolKind::kFunction;
  uint8_t is_global = 0;
  uint16_t local_entry = 0;  // On ppc64, the bytes that a caller in the same module skips.
};

// Where a symbol carries on after another that is nested in it.
struct SymbolTail {
  Address begin = 0;
  uint64_t symbol = 0;  // A position in Image::symbols.
};

enum class RelocationKind : uint64_t {
  kAddress,        // The slot holds `target`.
  kThreadOffset,   // It holds the distance from the thread pointer to `target`.
  kTlsIndex,       // It starts the argument of __tls_get_addr that yields `target`, bias included.
  kTlsDescriptor,  // It holds a routine that returns the distance from the thread pointer to it.
};

// A slot in a kGot or kReadOnly section that the loader fills.
struct Relocation {
  Address slot = 0;
  Address target = 0;
  RelocationKind kind = RelocationKind::kAddress;
};

// From `begin` to the next rule, the canonical frame address (CFA) is `base` + `offset`.
struct FrameRule {
  // A slot is a distance from the CFA in words, or one of these.
  static constexpr int kUnsaved = 0;  // The register still has its value.
  static constexpr int kLost = -2048;

  Address begin = 0;
  int32_t offset = 0;
  uint32_t base : 8 = kNoRegister;  // kNoRegister where it is not known or not that simple.
  int32_t return_slot : 12 = kLost;
  int32_t frame_pointer_slot : 12 = kLost;  // Of the caller's frame pointer.

  bool operator==(const FrameRule&) const = default;
};

// Control flow that no instruction shows.
struct HiddenEdge {
  enum class Kind : uint32_t {
    kLandingPad,  // Calls in the range may throw to the destination.
    kPatch,       // The instruction may fault to it, or be patched into a jump to it.
  };
  Address begin = 0;
  Address destination = 0;
  uint32_t length = 0;
  Kind kind = Kind::kLandingPad;
};

// A loadable segment of the executable.
struct Segment {
  Address address = 0;
  FileOffset file_offset{};
  uint64_t file_size = 0;
  uint64_t is_executable = 0;
};

// A section of a kernel module's code, and where the kernel puts it.
struct ModuleCode {
  AddressRange range;
  uint64_t distance = 0;  // From the module's base.
};

struct ImageTraits {
  Address toc = 0;  // The value of the TOC pointer on ppc64.
  uint64_t tls_size = 0;
  Address tls_template = 0;  // Of the initial contents of the thread-local block.
  uint16_t tls_alignment = 1;
  uint16_t is_relocatable = 0;  // A kernel module: see kModuleBase.
  Cpu cpu = Cpu::kUnsupported;
  uint8_t is_kernel = 0;          // Also a module.
  uint8_t has_fixed_address = 0;  // Not position-independent: an immediate may be an address.
  uint8_t is_executable = 0;      // Not a library: its thread-local block is at a fixed offset.
};

// Immutable, and so thread-safe. Each table is sorted by its first member.
struct Image {
  Table<ImageTraits> traits_row;  // Exactly one.
  Table<Segment> segments;
  Table<ModuleCode> module_code;  // In the order in which it is loaded.
  Table<Section> sections;
  ColdTable<uint8_t> bytes;
  Table<Symbol> symbols;  // Among aliases, the preferred name is first.
  Table<uint32_t> symbols_by_name;
  Table<SymbolTail> symbol_tails;
  ColdTable<Relocation> relocations;
  ColdTable<FrameRule> frame_rules;
  ColdTable<HiddenEdge> hidden_edges;
  // The places in code that the data, the relocations or the exported symbols point to.
  ColdTable<Address> code_pointers;
  StringTable names;

  const ImageTraits& traits() const { return traits_row.front(); }

  // Each of these is null where there is none.
  const Section* SectionAt(Address address) const;
  const Symbol* SymbolAt(Address address) const;  // The one that covers it, or starts there.
  const Relocation* RelocationAt(Address slot) const;
  const FrameRule* FrameRuleAt(Address address) const;

  // The symbols that start exactly there, the preferred one first.
  std::span<const Symbol> SymbolsStartingAt(Address address) const;

  // Positions in `symbols`. Static functions of several units may share a name.
  std::span<const uint32_t> SymbolsNamed(std::string_view name) const;

  // Empty unless exactly one symbol has the name.
  std::optional<Address> AddressOf(std::string_view name) const;

  // Empty unless both symbols exist.
  AddressRange RangeBetween(std::string_view first, std::string_view last) const;

  bool IsImport(Address address) const;

  // Whether it lies in a section of code or stubs.
  bool IsCode(Address address) const;

  bool HasBytesAt(Address address) const;

  // The bytes of the range, and enough more for an instruction or a number that starts at its end,
  // as far as its section goes. Empty if we do not have them.
  Bytes BytesIn(AddressRange range) const;
  Bytes BytesAt(Address address) const { return BytesIn({address, address}); }

  // What a constant slot of 8 bytes holds once the binary is loaded at its own addresses, unless
  // that is null.
  std::optional<Address> PointerAt(Address slot) const;

  // Those that begin in the range.
  std::span<const HiddenEdge> HiddenEdgesIn(AddressRange range) const;

  static void VisitTables(auto& self, auto visit) {
    visit(self.traits_row, self.segments, self.module_code, self.sections, self.bytes, self.symbols,
          self.symbols_by_name, self.symbol_tails, self.relocations, self.frame_rules,
          self.hidden_edges, self.code_pointers, self.names.text);
  }
};

}  // namespace typesight
