#include "core/dwarf/location_lists.h"

#include <algorithm>
#include <string_view>

namespace typesight {
namespace {

Bytes SectionOf(Dwarf_CU* unit, std::string_view kind) {
  Dwarf* dwarf = dwarf_cu_getdwarf(unit);
  const bool is_little_endian = elf_getident(dwarf_getelf(dwarf), nullptr)[EI_DATA] == ELFDATA2LSB;
  return is_little_endian ? DebugSection(dwarf, kind) : Bytes();
}

Bytes From(Bytes bytes, uint64_t offset) {
  return bytes.subspan(std::min<uint64_t>(offset, bytes.size()));
}

uint64_t NumberOf(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? number : 0;
}

}  // namespace

LocationLists::LocationLists(Dwarf_CU* unit, Dwarf_Die skeleton) : unit_(unit) {
  uint8_t unit_type = 0;
  Dwarf_Die die;
  if (dwarf_cu_info(unit, &version_, &unit_type, &die, nullptr, nullptr, &address_size_,
                    &offset_size_) != 0) {
    return;
  }
  is_split_ = unit_type == DW_UT_split_compile;
  Dwarf_Die linked = is_split_ ? skeleton : die;  // The half that has addresses.
  dwarf_lowpc(&linked, &base_address_);
  addresses_ = From(SectionOf(linked.cu, "addr"),
                    NumberOf(linked, version_ >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base));

  Dwarf_Off in_package = 0;
  dwarf_cu_dwp_section_info(unit, DW_SECT_LOCLISTS, &in_package, nullptr);
  lists_ = From(SectionOf(unit, version_ >= 5 ? (is_split_ ? "loclists.dwo" : "loclists")
                                              : (is_split_ ? "loc.dwo" : "loc")),
                in_package);
  const uint64_t header_size = offset_size_ == 4 ? 12 : 20;
  list_offsets_ = From(lists_, is_split_ ? header_size : NumberOf(die, DW_AT_loclists_base));
}

Address LocationLists::IndexedAddress(uint64_t index) const {
  return ByteReader(From(addresses_, index * address_size_)).Sized(address_size_);
}

void LocationLists::ForEachEntry(Dwarf_Attribute* attribute, Visitor visit) const {
  Dwarf_Word number = 0;
  if (dwarf_formudata(attribute, &number) != 0) return;
  Bytes list = From(lists_, number);
  if (attribute->form == DW_FORM_loclistx) {
    ByteReader offset(From(list_offsets_, number * offset_size_));
    list = From(list_offsets_, offset.Sized(offset_size_));
  }
  if (version_ >= 5 || is_split_) return WalkKinds(ByteReader(list), visit);
  WalkPairs(ByteReader(list), visit);
}

void LocationLists::WalkPairs(ByteReader in, Visitor visit) const {
  const Address sets_base = address_size_ == 8 ? ~Address{0} : UINT32_MAX;
  for (Address base = base_address_; !in.done();) {
    const Address begin = in.Sized(address_size_);
    const Address end = in.Sized(address_size_);
    if (begin == 0 && end == 0) return;
    if (begin == sets_base) {
      base = end;
    } else {
      visit({base + begin, base + end}, in.Take(in.Fixed<uint16_t>()));
    }
  }
}

// The GNU extension that came before DWARF 5 has the same first kinds, with fixed-size lengths.
void LocationLists::WalkKinds(ByteReader in, Visitor visit) const {
  const bool is_standard = version_ >= 5;
  for (Address base = base_address_;;) {
    AddressRange range;
    switch (in.Fixed<uint8_t>()) {
      case DW_LLE_base_addressx:
        base = IndexedAddress(in.Unsigned());
        continue;
      case DW_LLE_base_address:
        base = in.Sized(address_size_);
        continue;
      case DW_LLE_startx_endx:
        range = {IndexedAddress(in.Unsigned()), IndexedAddress(in.Unsigned())};
        break;
      case DW_LLE_startx_length:
        range.begin = IndexedAddress(in.Unsigned());
        range.end = range.begin + (is_standard ? in.Unsigned() : in.Fixed<uint32_t>());
        break;
      case DW_LLE_offset_pair:
        range = {base + in.Unsigned(), base + in.Unsigned()};
        break;
      case DW_LLE_start_end:
        range = {in.Sized(address_size_), in.Sized(address_size_)};
        break;
      case DW_LLE_start_length:
        range.begin = in.Sized(address_size_);
        range.end = range.begin + in.Unsigned();
        break;
      case DW_LLE_default_location:  // It holds where no other does, which a range cannot say.
        in.Take(in.Unsigned());
        continue;
      default:
        return;
    }
    visit(range, in.Take(is_standard ? in.Unsigned() : in.Fixed<uint16_t>()));
  }
}

}  // namespace typesight
