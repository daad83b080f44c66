#include "core/dwarf/die.h"

#include <gelf.h>

#include "core/elf/binary.h"

namespace typesight {

Attributes::Attributes(Dwarf_Die& die) { dwarf_getattrs(&die, Gather, this, 0); }

int Attributes::Gather(Dwarf_Attribute* attribute, void* self) {
  auto& gathered = *static_cast<Attributes*>(self);
  const unsigned name =
      attribute->code == DW_AT_MIPS_linkage_name ? unsigned{DW_AT_linkage_name} : attribute->code;
  gathered.has_views_ |= name == DW_AT_GNU_locviews;
  if (name >= kNames) return DWARF_CB_OK;
  // libdw 0.192 looks for the target of DWARF 5's reference to the alt file in the wrong file.
  const unsigned form =
      attribute->form == DW_FORM_ref_sup4 ? unsigned{DW_FORM_GNU_ref_alt} : attribute->form;
  gathered.attributes_[gathered.count_] = {name, form, attribute->valp, attribute->cu};
  gathered.slots_[name] = ++gathered.count_;
  return gathered.count_ < gathered.attributes_.size() ? DWARF_CB_OK : DWARF_CB_ABORT;
}

std::string_view Attributes::Text(unsigned name) {
  const char* text = Has(name) ? dwarf_formstring(Find(name)) : nullptr;
  return text != nullptr ? text : "";
}

Bytes DebugSection(Dwarf* dwarf, std::string_view kind) {
  Elf* elf = dwarf_getelf(dwarf);
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return {};
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    const char* name = gelf_getshdr(section, &header) != nullptr
                           ? elf_strptr(elf, names, header.sh_name)
                           : nullptr;
    if (name == nullptr || DebugKindOf(name) != kind) continue;
    const Elf_Data* data = elf_getdata(section, nullptr);
    if (data != nullptr && data->d_buf != nullptr) {
      return {static_cast<const uint8_t*>(data->d_buf), data->d_size};
    }
  }
  return {};
}

std::optional<Dwarf_Die> TypeDieOf(Dwarf_Die die) {
  for (int depth = 0; depth < kMaxOriginDepth; ++depth) {
    Attributes attributes(die);
    if (attributes.Has(DW_AT_type)) return attributes.Reference(DW_AT_type);
    const std::optional<Dwarf_Die> origin = attributes.Origin();
    if (!origin) break;
    die = *origin;
  }
  return std::nullopt;
}

}  // namespace typesight
