#include "core/dwarf/record_digests.h"

#include <dwarf.h>

#include "core/base/hash.h"
#include "core/dwarf/die.h"

namespace typesight {
namespace {

constexpr int kMaxDigestDepth = 200;

// These differ between units that declare the very same type.
bool IsIncidental(unsigned name) {
  return name == DW_AT_sibling || name == DW_AT_decl_file || name == DW_AT_decl_line ||
         name == DW_AT_decl_column;
}

}  // namespace

void RecordDigests::BeginUnit(Dwarf_Die unit, Bytes dies) {
  cu_ = unit.cu;
  const size_t header_size = dies.empty() ? 0 : dwarf_cuoffset(&unit);
  unit_ = {dies.data() - header_size, dies.size() + header_size};
  dwarf_cu_info(cu_, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &offset_size_);
  has_failed_ = false;
  abbreviations_.clear();
  digests_.clear();
}

std::optional<uint64_t> RecordDigests::Of(Dwarf_Die& record) {
  // After a failure, what is remembered of the unit may be incomplete.
  if (record.cu != cu_ || unit_.empty() || has_failed_) return std::nullopt;
  const uint64_t digest = OfType(dwarf_cuoffset(&record), /*is_behind_pointer=*/false, 0);
  return has_failed_ ? std::nullopt : std::optional(digest);
}

uint64_t RecordDigests::OfType(uint64_t offset, bool is_behind_pointer, int depth) {
  const uint64_t key = offset * 2 + (is_behind_pointer ? 1 : 0);
  if (const auto known = digests_.find(key); known != digests_.end()) return known->second;
  ByteReader in(unit_);
  in.Take(offset);
  const uint64_t digest = OfEntry(in, is_behind_pointer, depth);
  return digests_[key] = digest;
}

// Reads a DIE and its children.
uint64_t RecordDigests::OfEntry(ByteReader& in, bool is_behind_pointer, int depth) {
  const Abbreviation* abbreviation =
      depth < kMaxDigestDepth && !has_failed_ ? AbbreviationAt(in) : nullptr;
  has_failed_ |= abbreviation == nullptr;
  if (has_failed_) return 0;

  const int tag = abbreviation->tag;
  const bool leads_away = tag == DW_TAG_pointer_type || tag == DW_TAG_subroutine_type ||
                          (is_behind_pointer && !IsRecordTag(tag));
  uint64_t digest = tag;
  for (const Abbreviation::Attribute& attribute : abbreviation->attributes) {
    uint64_t value = ValueOf(attribute, in);
    if (IsIncidental(attribute.name)) continue;
    if (attribute.name == DW_AT_name && is_behind_pointer && IsRecordTag(tag)) {
      return HashNumbers(tag, attribute.form, value);
    }
    const bool is_reference = attribute.form >= DW_FORM_ref1 && attribute.form <= DW_FORM_ref_udata;
    if (is_reference) value = OfType(value, leads_away, depth + 1);
    digest = HashNumbers(digest, attribute.name, attribute.form, value);
  }
  if (!abbreviation->has_children) return digest;
  while (!has_failed_ && !in.done() && in.rest().front() != 0) {
    digest = HashNumbers(digest, OfEntry(in, leads_away, depth + 1));
  }
  in.Take(1);
  has_failed_ |= in.overran();
  return digest;
}

// Text is known by its offset where it has one. That misses a few equal records, but joins no
// others.
uint64_t RecordDigests::ValueOf(const Abbreviation::Attribute& attribute, ByteReader& in) {
  const auto indexed_text = [&](int size) {
    Dwarf_Attribute text = {attribute.name, attribute.form, const_cast<uint8_t*>(in.rest().data()),
                            cu_};
    size == 0 ? in.Unsigned() : in.Sized(size);
    const char* found = dwarf_formstring(&text);
    return HashText(found != nullptr ? found : "");
  };
  switch (attribute.form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
      return attribute.implicit_value;
    case DW_FORM_data1:
    case DW_FORM_flag:
    case DW_FORM_ref1:
      return in.Fixed<uint8_t>();
    case DW_FORM_data2:
    case DW_FORM_ref2:
      return in.Fixed<uint16_t>();
    case DW_FORM_data4:
    case DW_FORM_ref4:
      return in.Fixed<uint32_t>();
    case DW_FORM_data8:
    case DW_FORM_ref8:
      return in.Fixed<uint64_t>();
    case DW_FORM_strp:
      return in.Sized(offset_size_);
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
      return in.Unsigned();
    case DW_FORM_sdata:
      return in.Signed();
    case DW_FORM_string:
      return HashText(in.Text());
    case DW_FORM_strx:
      return indexed_text(0);
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
      return indexed_text(attribute.form - DW_FORM_strx1 + 1);
    default:
      has_failed_ = true;
      return 0;
  }
}

const RecordDigests::Abbreviation* RecordDigests::AbbreviationAt(ByteReader& in) {
  if (in.done()) return nullptr;
  Dwarf_Die die = {.addr = const_cast<uint8_t*>(in.rest().data()), .cu = cu_};
  const auto [entry, is_new] = abbreviations_.try_emplace(in.Unsigned());
  Abbreviation& abbreviation = entry->second;
  if (is_new) {
    abbreviation.tag = dwarf_tag(&die);
    abbreviation.has_children = dwarf_haschildren(&die) > 0;
    const auto add = [](Dwarf_Attribute* attribute, void* list) -> int {
      Dwarf_Sword value = 0;
      if (attribute->form == DW_FORM_implicit_const) dwarf_formsdata(attribute, &value);
      static_cast<std::vector<Abbreviation::Attribute>*>(list)->push_back(
          {attribute->code, attribute->form, value});
      return DWARF_CB_OK;
    };
    if (dwarf_getattrs(&die, add, &abbreviation.attributes, 0) != 1) abbreviation.tag = 0;
  }
  return abbreviation.tag != 0 ? &abbreviation : nullptr;
}

}  // namespace typesight
