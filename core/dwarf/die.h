// Thin conveniences over libdw.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "core/base/byte_stream.h"

namespace typesight {

inline constexpr int kMaxOriginDepth = 8;

// Calls `visit` with each child of `parent`. A visitor that returns a bool stops with false.
// Returns where the walk ended, or null if it met damage.
const void* ForEachChild(Dwarf_Die parent, auto visit) {
  Dwarf_Die child = parent;
  int status = dwarf_child(&parent, &child);
  while (status == 0) {
    Dwarf_Die current = child;
    if constexpr (std::is_void_v<decltype(visit(current))>) {
      visit(current);
    } else if (!visit(current)) {
      break;
    }
    status = dwarf_siblingof(&current, &child);
  }
  return status >= 0 ? child.addr : nullptr;
}

inline bool IsRecordTag(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

// The attributes of one DIE, gathered in one pass. Each dwarf_attr call would scan them anew.
class Attributes {
 public:
  explicit Attributes(Dwarf_Die& die);

  // Null if absent. Vendor attributes are found under the standard name that replaced them.
  Dwarf_Attribute* Find(unsigned name) {
    return name < kNames && slots_[name] != 0 ? &attributes_[slots_[name] - 1] : nullptr;
  }
  bool Has(unsigned name) { return Find(name) != nullptr; }

  bool has_views() const { return has_views_; }  // GCC's location views.

  std::string_view Text(unsigned name);
  std::optional<uint64_t> Number(unsigned name) {
    Dwarf_Word number = 0;
    if (!Has(name) || dwarf_formudata(Find(name), &number) != 0) return std::nullopt;
    return number;
  }

  std::optional<Dwarf_Die> Reference(unsigned name) {
    Dwarf_Die die;
    if (!Has(name) || dwarf_formref_die(Find(name), &die) == nullptr) return std::nullopt;
    return die;
  }

  // The more abstract DIE that this one completes.
  std::optional<Dwarf_Die> Origin() {
    return Reference(Has(DW_AT_abstract_origin) ? DW_AT_abstract_origin : DW_AT_specification);
  }

 private:
  static constexpr unsigned kNames = DW_AT_loclists_base + 1;

  static int Gather(Dwarf_Attribute* attribute, void* self);

  std::array<uint8_t, kNames> slots_{};  // Positions in `attributes_`, plus one.
  std::array<Dwarf_Attribute, 32> attributes_;
  uint8_t count_ = 0;
  bool has_views_ = false;
};

// The contents of a section such as "addr" or "loc.dwo", which libdw inflated when it opened them.
Bytes DebugSection(Dwarf* dwarf, std::string_view kind);

// What DW_AT_type refers to, in a DIE or in the abstract ones that it completes.
std::optional<Dwarf_Die> TypeDieOf(Dwarf_Die die);

}  // namespace typesight
