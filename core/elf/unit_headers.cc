#include "core/elf/unit_headers.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "core/base/byte_stream.h"
#include "core/base/status_macros.h"

namespace typesight {
namespace {

// The smallest header that there is: DWARF 4's, in 32 bits.
struct [[gnu::packed]] BridgeHeader {
  uint32_t length = 0;
  uint16_t version = 4;
  uint32_t abbreviations = 0;
  uint8_t address_size = 8;
};

struct Sections {
  Bytes info;
  Bytes abbreviations;
};

// Where the unit ends whose header is at `start`, if that is sound.
std::optional<uint64_t> EndOfUnit(const Sections& sections, uint64_t start) {
  const Bytes info = sections.info;
  ByteReader in(info.subspan(start));
  uint64_t length = in.Fixed<uint32_t>();
  const int offset_size = length == UINT32_MAX ? 8 : 4;
  if (offset_size == 8) length = in.Fixed<uint64_t>();
  ByteReader unit(in.Take(length));
  const auto version = unit.Fixed<uint16_t>();
  const uint8_t kind = version == 5 ? unit.Fixed<uint8_t>() : uint8_t{DW_UT_compile};
  uint8_t address_size = version == 5 ? unit.Fixed<uint8_t>() : 0;
  const uint64_t abbreviations = unit.Sized(offset_size);
  if (version != 5) address_size = unit.Fixed<uint8_t>();
  if (kind == DW_UT_type || kind == DW_UT_split_type) {
    unit.Fixed<uint64_t>();  // The signature, and then where the type is in the unit.
    if (unit.Sized(offset_size) > length) return std::nullopt;
  }
  const bool is_sound = !in.overran() && !unit.overran() && version >= 2 && version <= 5 &&
                        kind >= DW_UT_compile && kind <= DW_UT_split_type &&
                        (address_size == 4 || address_size == 8) &&
                        abbreviations < sections.abbreviations.size();
  return is_sound ? std::optional(info.size() - in.rest().size()) : std::nullopt;
}

// One header could be a coincidence, but hardly one that leads to another or to the end.
bool StartsUnits(const Sections& sections, uint64_t start) {
  const std::optional<uint64_t> end = EndOfUnit(sections, start);
  return end && (*end == sections.info.size() || EndOfUnit(sections, *end));
}

bool IsPadding(Bytes bytes) {
  return bytes.size() < sizeof(BridgeHeader) &&
         std::ranges::all_of(bytes, [](uint8_t byte) { return byte == 0; });
}

struct Damage {
  uint64_t begin = 0;
  uint64_t end = 0;
};

std::vector<Damage> FindDamage(const Sections& sections) {
  const Bytes info = sections.info;
  std::vector<Damage> damage;
  for (uint64_t start = 0; start < info.size();) {
    const std::optional<uint64_t> end = EndOfUnit(sections, start);
    if (StartsUnits(sections, start)) {
      start = *end;
      continue;
    }
    if (IsPadding(info.subspan(end.value_or(start)))) break;
    uint64_t next = std::min<uint64_t>(start + sizeof(BridgeHeader), info.size());
    while (next < info.size() && !StartsUnits(sections, next)) ++next;
    // Either this unit's length is wrong, or the header after it.
    const bool is_whole = end && *end + sizeof(BridgeHeader) <= next;
    damage.push_back({is_whole ? *end : start, next});
    start = next;
  }
  return damage;
}

}  // namespace

absl::StatusOr<std::vector<uint64_t>> BridgeDamagedUnits(ElfFile& file, ElfSection& section,
                                                         Bytes abbreviations) {
  std::vector<uint64_t> offsets;
  if (file.header().e_ident[EI_DATA] != ELFDATA2LSB) return offsets;
  const std::vector<Damage> damage = FindDamage({section.contents, abbreviations});
  if (damage.empty()) return offsets;

  ASSIGN_OR_RETURN(Mapping copy, Mapping::Anonymous(section.contents.size()));
  std::ranges::copy(section.contents, copy.bytes().begin());
  for (const auto [begin, end] : damage) {
    offsets.push_back(begin);
    if (end - begin < sizeof(BridgeHeader)) continue;
    const BridgeHeader header{.length = static_cast<uint32_t>(end - begin - sizeof(uint32_t))};
    std::memcpy(&copy.bytes()[begin], &header, sizeof(header));
  }
  file.Replace(section, std::move(copy));
  return offsets;
}

}  // namespace typesight
