// Rust. Its containers keep raw pointers whose DWARF says less than they mean.
#include <dwarf.h>

#include <array>

#include "core/flow/languages/language.h"

namespace typesight {
namespace {

constexpr auto kRustCodes = std::to_array<uint16_t>({DW_LANG_Rust});

// A slice points to many elements where its DWARF says one. Vec and its kin erase the type of
// theirs to bytes.
void RetypeRustPointer(std::string_view record, std::span<Member> members, TypeCollector& types) {
  if (members.empty() || !types.Stripped(members[0].type).is_pointer()) return;
  Type pointer = types.Stripped(members[0].type);
  if (members.size() == 2 && members[0].name == types.Intern("data_ptr")) {
    pointer.target = types.Add(Type{.target = pointer.target, .kind = TypeKind::kArray}, "");
  } else if (record.ends_with("::NonNull<u8>")) {
    pointer.target = TypeId::kVoid;
  } else {
    return;
  }
  members[0].type = types.Add(pointer, "");
}

}  // namespace

extern const Language kRust = {
    .dwarf_codes = kRustCodes,
    .defines_methods_in_types = true,
    .correct_members = RetypeRustPointer,
};

}  // namespace typesight
