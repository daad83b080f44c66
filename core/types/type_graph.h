// Every type of a binary, once.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/base/string_table.h"
#include "core/base/table.h"

namespace typesight {

enum class TypeId : uint32_t { kVoid = 0 };

enum class TypeKind : uint8_t {
  kVoid,
  kInteger,  // Also characters, booleans and pointers to members.
  kFloat,
  kEnum,
  kPointer,    // To `target`.
  kReference,  // To `target`.
  kArray,      // Of `target`. Its size is 0 where the length is open.
  kStruct,     // Also a class.
  kUnion,
  kDeclaration,  // A struct or union that is known here by its name alone.
  kTypedef,      // Of `target`.
  kQualifier,    // Of `target`. The name is "const", "volatile" or "_Atomic".
  kFunction,     // Returns `target`. Its members are the parameters.
};

struct Type {
  enum Flag : uint16_t {
    kSigned = 1,
    kInAltFile = 2,       // `die_offset` is in the dwz alt file.
    kNonTrivial = 4,      // A C++ class that is passed and returned by address.
    kUnnamed = 8,         // A record with no tag. Its name is a typedef's, or made up.
    kOneDefinition = 16,  // A C++ class whose name alone identifies it.
    kOpenEnded = 32,      // It ends in an array of at most one element, which may really have more.
    kRvalue = 64,         // A reference that is written &&.
    kVariadic = 128,      // A function that takes more than its parameters.
    kOtherConvention = 256,  // A function that is not called as the CPU's ABI has it.
    kHasVirtualBases = 512,  // Of its own, or through a base.
    kFromLibrary = 1024,     // A record whose members are a library's business, not the program's.
  };

  uint64_t size = 0;
  uint64_t die_offset = 0;           // Of the first DIE that described it.
  StringId name = StringId::kEmpty;  // "struct tag" in C, qualified in C++.
  TypeId target = TypeId::kVoid;
  // The type without typedefs and qualifiers. For a declaration it is the definition, provided
  // that the binary has exactly one.
  TypeId canonical = TypeId::kVoid;
  uint32_t first_member = 0;
  uint32_t member_count = 0;
  TypeKind kind : 4 = TypeKind::kVoid;
  uint16_t flags : 12 = 0;
  // From alignas, or from the ABI where kind and size do not tell, as for a vector. Otherwise 0.
  uint16_t stated_alignment = 0;

  bool is_record() const { return kind == TypeKind::kStruct || kind == TypeKind::kUnion; }
  bool is_pointer() const { return kind == TypeKind::kPointer || kind == TypeKind::kReference; }
  bool is_scalar() const { return kind >= TypeKind::kInteger && kind <= TypeKind::kReference; }
  bool is_alias() const { return kind == TypeKind::kTypedef || kind == TypeKind::kQualifier; }
  bool is_from_library() const { return (flags & kFromLibrary) != 0; }
};

// What we call the members that have no name in the source.
inline constexpr std::string_view kVptrName = "_vptr";
inline constexpr std::string_view kTagName = "_tag";  // The discriminant of a tagged union.

enum class MemberRole : uint16_t {
  kField,  // Also a parameter. The vtable pointer is a field named kVptrName.
  kBase,
  // The roles below take no place in the record's own layout.
  kPayload,        // What a record that is only raw storage holds at its start.
  kVirtualBase,    // `offset` is how far before the vtable's address point its offset is kept.
  kVirtualMethod,  // `offset` is that of its slot in the vtable.
};

struct Member {
  uint64_t offset = 0;  // In bytes. For a bit-field, of the byte that holds its lowest bit.
  StringId name = StringId::kEmpty;
  TypeId type = TypeId::kVoid;
  MemberRole role = MemberRole::kField;
  uint16_t base_position = 0;  // Of a base, among those that its class lists.
  uint16_t stated_alignment = 0;
  uint8_t first_bit = 0;  // Below 8.
  uint8_t bit_size = 0;   // 0 unless it is a bit-field.

  bool is_laid_out() const { return role <= MemberRole::kBase; }
};

// How deeply records and arrays may hold one another. What lies deeper is void.
inline constexpr int kMaxTypeHeight = 128;

// Immutable, and so thread-safe. No type contains itself, except through pointers and functions.
struct TypeGraph {
  Table<Type> types;
  Table<Member> members;  // Of each record: those that are laid out, by offset, and then the rest.
  Table<TypeId> by_name;  // The named types that are not declarations or qualifiers.
  ColdStringTable names;

  const Type& operator[](TypeId id) const { return types[Raw(id)]; }
  TypeId Canonical(TypeId id) const { return (*this)[id].canonical; }
  const Type& Stripped(TypeId id) const { return (*this)[Canonical(id)]; }
  uint64_t SizeOf(TypeId id) const { return Stripped(id).size; }
  std::string_view NameOf(const Type& type) const { return names[type.name]; }
  uint64_t LengthOf(const Type& array) const {
    const uint64_t element = SizeOf(array.target);
    return element != 0 ? array.size / element : 0;
  }

  std::span<const Member> MembersOf(const Type& type) const {
    return members.subspan(type.first_member, type.member_count);
  }

  bool IsVptr(const Member* member) const {
    return member != nullptr && names[member->name] == kVptrName;
  }

  // The scalar or record that `offset` bytes into a type lie in, through any depth of arrays.
  struct Element {
    TypeId type = TypeId::kVoid;  // Canonical.
    int64_t offset = 0;
    int64_t index = -1;  // The outermost that is not 0. Negative if it is in no array's bounds.
  };
  // With `is_unbounded`, arrays go on past their length. An offset outside an array is kept whole.
  Element ElementAt(TypeId type, int64_t offset, bool is_unbounded) const;

  // Several where units define the name differently.
  std::span<const TypeId> Named(std::string_view name) const;

  static void VisitTables(auto& self, auto visit) {
    visit(self.types, self.members, self.by_name, self.names.text);
  }
};

}  // namespace typesight
