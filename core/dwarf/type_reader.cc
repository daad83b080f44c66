#include "core/dwarf/type_reader.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "core/base/hash.h"
#include "core/base/system_headers.h"
#include "core/dwarf/location_reader.h"
#include "core/dwarf/template_names.h"
#include "core/types/type_name.h"

namespace typesight {
namespace {

constexpr int kMaxTypeDepth = 200;
// A name that is made of other types' names could double with each level of nesting.
constexpr size_t kLongestMadeUpName = 16 << 10;

uint64_t LengthOf(Dwarf_Die& subrange) {
  Attributes attributes(subrange);
  if (const std::optional<uint64_t> count = attributes.Number(DW_AT_count)) return *count;
  const std::optional<uint64_t> last = attributes.Number(DW_AT_upper_bound);
  return last ? *last + 1 - attributes.Number(DW_AT_lower_bound).value_or(0) : 0;
}

// A vector is as aligned as it is large, and a wide _BitInt is an array of words. arm64 makes
// both 16.
uint16_t VectorAlignment(Cpu cpu, uint64_t size) {
  return std::bit_ceil(std::min<uint64_t>(size, cpu == Cpu::kArm64 ? 16 : 1 << 15));
}

uint16_t BitIntAlignment(Cpu cpu, uint64_t size) {
  return std::bit_floor(std::min<uint64_t>(size, cpu == Cpu::kArm64 ? 16 : 8));
}

// Such as ms_abi or preserve_most. clang says so, and GCC does not.
bool HasOtherConvention(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  Dwarf_Word convention = DW_CC_normal;
  dwarf_formudata(dwarf_attr_integrate(&function, DW_AT_calling_convention, &attribute),
                  &convention);
  return convention >= DW_CC_lo_user;
}

// A struct outside all namespaces and templates is often from a C header, which macros may vary
// from unit to unit.
bool MayBeFromC(Dwarf_Die& record, std::string_view name) {
  return dwarf_tag(&record) != DW_TAG_class_type &&
         name.find_first_of(":<") == std::string_view::npos;
}

std::string_view FileOf(Dwarf_Die& die) {
  const char* file = dwarf_decl_file(&die);
  return file != nullptr ? file : "";
}

std::string_view QualifierName(int tag) {
  return tag == DW_TAG_const_type ? "const" : tag == DW_TAG_volatile_type ? "volatile" : "_Atomic";
}

}  // namespace

TypeReader::TypeReader(TypeCollector& types, Cpu cpu)
    : types_(types), cpu_(cpu), qualifier_([this](Dwarf_Die& die, std::string_view name) {
        return OmittedArguments(die, name);
      }) {}

void TypeReader::BeginUnit(Dwarf_Die unit, Bytes dies, const Language& language) {
  dwarf_ = dwarf_cu_getdwarf(unit.cu);
  digests_.BeginUnit(unit, dies);
  language_ = &language;
}

std::vector<TypeId> TypeReader::TakeDefinitions() {
  while (!pending_definitions_.empty()) {
    Dwarf_Die die = pending_definitions_.back();
    pending_definitions_.pop_back();
    // A record without any name is read with the member or the variable that has it.
    if (dwarf_hasattr(&die, DW_AT_name) != 0 || dwarf_hasattr(&die, DW_AT_specification) != 0 ||
        typedef_of_unnamed_.contains(die.addr)) {
      Read(die, Reach::kUntilPointer);
    }
  }
  return std::exchange(unit_definitions_, {});
}

void TypeReader::ForgetDies() {
  qualifier_.Clear();
  by_die_.clear();
  typedef_of_unnamed_.clear();
}

void TypeReader::NoteDefinition(Dwarf_Die& die) {
  if (dwarf_tag(&die) == DW_TAG_typedef) {
    Attributes attributes(die);
    NameAfterTypedef(die, attributes);
  } else if (dwarf_haschildren(&die) > 0 && dwarf_bytesize(&die) > (language_->has_tags ? 0 : 1)) {
    pending_definitions_.push_back(die);  // C++ has countless empty classes, which hold no data.
  }
}

void TypeReader::NameAfterTypedef(Dwarf_Die& alias, Attributes& attributes) {
  std::optional<Dwarf_Die> target = attributes.Reference(DW_AT_type);
  if (!target) return;
  const int tag = dwarf_tag(&*target);
  if ((IsRecordTag(tag) || tag == DW_TAG_enumeration_type) &&
      !dwarf_hasattr(&*target, DW_AT_name)) {
    typedef_of_unnamed_.try_emplace(target->addr, alias);
  }
}

TypeId TypeReader::Target(Attributes& attributes, Reach reach, unsigned name) {
  std::optional<Dwarf_Die> target = attributes.Reference(name);
  return target ? Read(*target, reach) : TypeId::kVoid;
}

TypeId TypeReader::Read(Dwarf_Die& die, Reach reach) {
  const uintptr_t key =
      reinterpret_cast<uintptr_t>(die.addr) * 8 + Raw(reach) * 2 + language_->has_tags;
  // While it is being read, a type that leads back to itself finds void.
  const auto [known, is_new] = by_die_.try_emplace(key, TypeId::kVoid);
  if (!is_new || depth_ >= kMaxTypeDepth) return known->second;
  ++depth_;
  const TypeId id = ReadUncached(die, reach);
  --depth_;
  return by_die_[key] = id;
}

TypeId TypeReader::ReadUncached(Dwarf_Die& die, Reach reach) {
  Attributes attributes(die);
  if (attributes.Has(DW_AT_signature)) return Target(attributes, reach, DW_AT_signature);
  const int tag = dwarf_tag(&die);
  const std::string_view name = attributes.Text(DW_AT_name);
  const auto add = [&](TypeKind kind, uint64_t size, TypeId target, std::string_view full_name) {
    Type type = Blank(die, kind);
    type.size = attributes.Number(DW_AT_byte_size).value_or(0);
    if (type.size == 0) type.size = size;  // BOLT gives pointers a size of 0.
    type.target = target;
    type.stated_alignment = attributes.Number(DW_AT_alignment).value_or(0);
    if (tag == DW_TAG_base_type && name.find("_BitInt") != std::string_view::npos) {
      type.stated_alignment = BitIntAlignment(cpu_, type.size);
    }
    const uint64_t encoding = attributes.Number(DW_AT_encoding).value_or(0);
    if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float) type.kind = TypeKind::kFloat;
    // Both compilers give the first vendor's code to a complex integer.
    if (encoding == DW_ATE_complex_float || encoding == DW_ATE_lo_user) {
      type.stated_alignment = std::bit_floor(std::min<uint64_t>(type.size / 2, 16));
    }
    if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char) type.flags |= Type::kSigned;
    if (tag == DW_TAG_rvalue_reference_type) type.flags |= Type::kRvalue;
    return types_.Add(type, full_name);
  };
  const auto add_pointer = [&](TypeKind kind) {
    return add(kind, 8, Target(attributes, reach == Reach::kThroughPointers ? reach : Reach::kNone),
               "");
  };

  switch (tag) {
    case DW_TAG_base_type:
      return add(TypeKind::kInteger, 0, TypeId::kVoid, name);
    case DW_TAG_unspecified_type:
      return name.empty() ? TypeId::kVoid : add(TypeKind::kInteger, 8, TypeId::kVoid, name);
    case DW_TAG_ptr_to_member_type: {
      const TypeId member = Target(attributes, Reach::kNone);
      const TypeKind kind = types_.Stripped(member).kind;
      std::string star =
          TypeName(types_, Target(attributes, Reach::kNone, DW_AT_containing_type)) + "::*";
      if (kind == TypeKind::kFunction || kind == TypeKind::kArray) star = "(" + star + ")";
      return add(TypeKind::kInteger, kind == TypeKind::kFunction ? 16 : 8, TypeId::kVoid,
                 TypeName(types_, member, star).substr(0, kLongestMadeUpName));
    }
    case DW_TAG_enumeration_type:
      return add(TypeKind::kEnum, 4, TypeId::kVoid, QualifiedName(die, "enum ", name));
    case DW_TAG_pointer_type:
      return add_pointer(TypeKind::kPointer);
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return add_pointer(TypeKind::kReference);
    case DW_TAG_typedef:
      NameAfterTypedef(die, attributes);
      return add(TypeKind::kTypedef, 0, Target(attributes, reach), QualifiedName(die, "", name));
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_atomic_type:
      return add(TypeKind::kQualifier, 0, Target(attributes, reach), QualifierName(tag));
    case DW_TAG_restrict_type:
    case DW_TAG_immutable_type:
      return Target(attributes, reach);
    case DW_TAG_array_type:
      return ReadArray(die, attributes, reach);
    case DW_TAG_subroutine_type:
      return PrototypeOf(die);
    default:
      return IsRecordTag(tag) ? ReadRecord(die, attributes, reach) : TypeId::kVoid;
  }
}

TypeId TypeReader::ReadArray(Dwarf_Die& die, Attributes& attributes, Reach reach) {
  std::vector<uint64_t> lengths;
  ForEachChild(die, [&](Dwarf_Die& child) {
    if (dwarf_tag(&child) == DW_TAG_subrange_type) lengths.push_back(LengthOf(child));
  });
  if (lengths.empty()) lengths.push_back(0);
  TypeId id = Target(attributes, reach);
  for (const uint64_t length : lengths | std::views::reverse) {
    Type array = Blank(die, TypeKind::kArray);
    array.size = length;
    array.target = id;
    if (dwarf_hasattr(&die, DW_AT_GNU_vector) != 0) {
      array.stated_alignment = VectorAlignment(cpu_, length * types_.Stripped(id).size);
    }
    id = types_.Add(array, "");
  }
  return id;
}

TypeId TypeReader::ReadRecord(Dwarf_Die& die, Attributes& attributes, Reach reach) {
  const bool is_union = dwarf_tag(&die) == DW_TAG_union_type;
  std::optional<Dwarf_Die> declaration = attributes.Reference(DW_AT_specification);
  Dwarf_Die& placed = declaration ? *declaration : die;
  const std::string_view tag =
      declaration ? Attributes(placed).Text(DW_AT_name) : attributes.Text(DW_AT_name);
  const std::string name = QualifiedName(placed, is_union ? "union " : "struct ", tag);

  const std::optional<uint64_t> size = attributes.Number(DW_AT_byte_size);
  const bool is_defined = size && !attributes.Has(DW_AT_declaration);
  if (!is_defined || (reach == Reach::kNone && !tag.empty())) {
    if (is_defined) pending_definitions_.push_back(die);
    Type declared = Blank(die, TypeKind::kDeclaration);
    if (IsLibraryType(name)) declared.flags |= Type::kFromLibrary;
    return types_.Add(declared, name);
  }

  Type record = Blank(die, is_union ? TypeKind::kUnion : TypeKind::kStruct);
  record.size = *size;
  record.stated_alignment = attributes.Number(DW_AT_alignment).value_or(0);
  if (attributes.Number(DW_AT_calling_convention) == DW_CC_pass_by_reference) {
    record.flags |= Type::kNonTrivial;
  }
  if (tag.empty()) {
    record.flags |= Type::kUnnamed;
    if (!typedef_of_unnamed_.contains(die.addr)) return DefineRecord(die, record, name);
  } else if (!language_->has_tags && !qualifier_.PrefixOf(placed).is_local &&
             language_->is_unique_type_name(name)) {
    record.flags |= Type::kOneDefinition;
  }

  const std::optional<uint64_t> identity = IdentityOf(die, attributes, record, name);
  const auto known = identity ? by_identity_.find(*identity) : by_identity_.end();
  const TypeId id = known != by_identity_.end() ? known->second : DefineRecord(die, record, name);
  if (identity) by_identity_.try_emplace(*identity, id);
  unit_definitions_.push_back(id);
  return id;
}

// What tells a record from all others without reading it, if anything does.
std::optional<uint64_t> TypeReader::IdentityOf(Dwarf_Die& die, Attributes& attributes,
                                               const Type& record, const std::string& name) {
  if (language_->has_tags) {
    const std::optional<uint64_t> digest = digests_.Of(die);
    return digest ? std::optional(HashNumbers(HashText(name), *digest)) : std::nullopt;
  }
  if ((record.flags & Type::kOneDefinition) == 0 || MayBeFromC(die, name)) return std::nullopt;
  return HashNumbers(HashText(name), record.size, HashText(FileOf(die)),
                     attributes.Number(DW_AT_decl_line).value_or(0));
}

TypeId TypeReader::DefineRecord(Dwarf_Die& die, Type record, const std::string& name) {
  std::vector<Member> members;
  std::optional<Dwarf_Die> first_argument;
  uint16_t base_count = 0;
  bool has_own_methods = false;
  ForEachChild(die, [&](Dwarf_Die& child) {
    switch (const int tag = dwarf_tag(&child)) {
      case DW_TAG_member:
      case DW_TAG_inheritance: {
        const MemberRole role = tag == DW_TAG_member ? MemberRole::kField : MemberRole::kBase;
        if (std::optional<Member> field = ReadField(child, role)) {
          if (role == MemberRole::kBase) field->base_position = base_count++;
          members.push_back(*field);
        }
        break;
      }
      case DW_TAG_subprogram:
        has_own_methods |= dwarf_hasattr(&child, DW_AT_artificial) == 0;
        ReadMethod(child, record, members);
        break;
      case DW_TAG_variant_part:
        record.kind = TypeKind::kUnion;
        ReadVariants(child, members);
        break;
      case DW_TAG_template_type_parameter:
        if (!first_argument) first_argument = Attributes(child).Reference(DW_AT_type);
        break;
      default:
        break;
    }
  });

  if (!has_own_methods && base_count == 0 && MayBeFromC(die, name))
    record.flags &= ~Type::kOneDefinition;
  // Asking for the file reads the unit's line table, which a unit in C is otherwise spared.
  if (IsLibraryType(name) || ((record.flags & Type::kOneDefinition) != 0 &&
                              !MayBeFromC(die, name) && IsSystemHeader(FileOf(die)))) {
    record.flags |= Type::kFromLibrary;
  }
  language_->correct_members(name, members, types_);
  // A template that is nothing but bytes, as many as its argument has, is storage for one.
  const auto is_field = [](const Member& member) { return member.role == MemberRole::kField; };
  if (first_argument && std::ranges::count_if(members, is_field) == 1 &&
      members.back().offset == 0 && IsRawStorage(members.back().type)) {
    const TypeId payload = Read(*first_argument, Reach::kUntilPointer);
    if (types_.Stripped(payload).size == record.size && record.size > 1) {
      members.push_back({.type = payload, .role = MemberRole::kPayload});
    }
  }
  std::ranges::stable_sort(members, {}, [](const Member& member) {
    return std::pair(member.is_laid_out() ? MemberRole::kField : member.role, member.offset);
  });
  return types_.Add(record, name, members);
}

// A tagged union becomes a union of its variants and its tag, which may lie in a niche of one of
// them.
void TypeReader::ReadVariants(Dwarf_Die& part, std::vector<Member>& members) {
  const auto add = [&](Dwarf_Die& die) {
    if (dwarf_tag(&die) != DW_TAG_member) return;
    if (std::optional<Member> field = ReadField(die, MemberRole::kField)) {
      if (field->name == StringId::kEmpty) field->name = types_.Intern(kTagName);
      members.push_back(*field);
    }
  };
  ForEachChild(part, [&](Dwarf_Die& child) {
    if (dwarf_tag(&child) == DW_TAG_variant) ForEachChild(child, add);
  });
  ForEachChild(part, add);
}

bool TypeReader::IsRawStorage(TypeId id) const {
  for (int depth = 0; depth < kMaxTypeDepth; ++depth) {
    const Type& type = types_.Stripped(id);
    if (type.kind == TypeKind::kArray) return types_.Stripped(type.target).size == 1;
    const bool is_wrapper = type.member_count == 1 || type.kind == TypeKind::kUnion;
    if (!type.is_record() || type.member_count == 0 || !is_wrapper) break;
    id = types_.MembersOf(type).front().type;
  }
  return false;
}

std::optional<Member> TypeReader::ReadField(Dwarf_Die& die, MemberRole role) {
  Attributes attributes(die);
  if (attributes.Has(DW_AT_declaration) || attributes.Has(DW_AT_external)) return std::nullopt;
  const std::string_view name = attributes.Text(DW_AT_name);
  const bool is_vptr = attributes.Has(DW_AT_artificial) && language_->is_vptr(name);
  Member member{.name = types_.Intern(is_vptr ? kVptrName : name),
                .type = Target(attributes, Reach::kUntilPointer),
                .role = attributes.Has(DW_AT_virtuality) ? MemberRole::kVirtualBase : role};
  member.stated_alignment = attributes.Number(DW_AT_alignment).value_or(0);

  uint64_t bit = ConstantIn(attributes.Find(DW_AT_data_member_location)).value_or(0) * 8 +
                 attributes.Number(DW_AT_data_bit_offset).value_or(0);
  member.bit_size = attributes.Number(DW_AT_bit_size).value_or(0);
  // Before DWARF 4, bits were counted from the most significant end of a storage unit.
  if (const std::optional<uint64_t> from_top = attributes.Number(DW_AT_bit_offset)) {
    const uint64_t unit =
        attributes.Number(DW_AT_byte_size).value_or(types_.Stripped(member.type).size);
    bit += unit * 8 - *from_top - member.bit_size;
  }
  member.offset = bit / 8;
  member.first_bit = bit % 8;
  return member;
}

void TypeReader::ReadMethod(Dwarf_Die& die, Type& record, std::vector<Member>& members) {
  Attributes attributes(die);
  const bool is_destructor = attributes.Text(DW_AT_name).starts_with('~');
  if (attributes.Has(DW_AT_virtuality) ||
      (is_destructor && !attributes.Has(DW_AT_defaulted) && !attributes.Has(DW_AT_artificial))) {
    record.flags |= Type::kNonTrivial;
  }
  // Clang gives every destructor slot 0.
  if (const auto slot = ConstantIn(attributes.Find(DW_AT_vtable_elem_location));
      slot && !is_destructor) {
    members.push_back(
        {.offset = *slot * 8, .type = PrototypeOf(die), .role = MemberRole::kVirtualMethod});
  }
}

TypeId TypeReader::PrototypeOf(Dwarf_Die& subprogram) {
  std::vector<Member> parameters;
  Type function = Blank(subprogram, TypeKind::kFunction);
  ReadParameters(subprogram, function, parameters);
  if (HasOtherConvention(subprogram)) function.flags |= Type::kOtherConvention;
  if (std::optional<Dwarf_Die> result = TypeDieOf(subprogram)) {
    function.target = Read(*result, Reach::kNone);
  }
  return types_.Add(function, "", parameters);
}

void TypeReader::ReadParameters(Dwarf_Die& die, Type& function, std::vector<Member>& parameters,
                                int depth) {
  ForEachChild(die, [&](Dwarf_Die& child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_GNU_formal_parameter_pack && depth == 0) {
      ReadParameters(child, function, parameters, 1);
    }
    // In C, this alone stands for a function without a prototype: `int f()`.
    if (tag == DW_TAG_unspecified_parameters && (!language_->has_tags || !parameters.empty())) {
      function.flags |= Type::kVariadic;
    }
    if (tag != DW_TAG_formal_parameter) return;
    std::optional<Dwarf_Die> type = TypeDieOf(child);
    parameters.push_back({.type = type ? Read(*type, Reach::kNone) : TypeId::kVoid});
  });
}

Type TypeReader::Blank(Dwarf_Die& die, TypeKind kind) const {
  const bool in_alt_file = dwarf_cu_getdwarf(die.cu) != dwarf_;
  return Type{.die_offset = dwarf_dieoffset(&die),
              .kind = kind,
              .flags = static_cast<uint16_t>(in_alt_file ? Type::kInAltFile : 0)};
}

std::string TypeReader::QualifiedName(Dwarf_Die& die, std::string_view keyword,
                                      std::string_view name) {
  if (name.empty()) {
    const auto alias = typedef_of_unnamed_.find(die.addr);
    if (alias == typedef_of_unnamed_.end()) return QualifiedName(die, keyword, "(anonymous)");
    Dwarf_Die typedef_die = alias->second;
    return QualifiedName(typedef_die, "", Attributes(typedef_die).Text(DW_AT_name));
  }
  std::string qualified(language_->has_tags ? keyword : qualifier_.PrefixOf(die).text);
  return qualified.append(name).append(OmittedArguments(die, name));
}

std::string TypeReader::OmittedArguments(Dwarf_Die& die, std::string_view name) {
  if (!language_->may_omit_template_arguments) return "";
  return OmittedTemplateArguments(die, name, types_,
                                  [this](Dwarf_Die& type) { return Read(type, Reach::kNone); });
}

}  // namespace typesight
