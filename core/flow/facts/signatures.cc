#include "core/flow/facts/signatures.h"

#include <algorithm>

namespace typesight {
namespace {

// Every supported ABI passes records of up to two words in registers.
constexpr uint64_t kLargestInRegisters = 16;
// Some return up to eight floating-point members in registers.
constexpr uint64_t kLargestInFloatRegisters = 64;
// What nests deeper is taken to hold floats, which only ends the placing of parameters early.
constexpr int kMaxFloatSearchDepth = 4;

}  // namespace

std::optional<TypeId> PointeeOf(const TypeGraph& types, TypeId id, uint64_t offset) {
  const Type& type = types.Stripped(id);
  if (type.is_pointer()) {
    return offset == 0 ? std::optional(types.Canonical(type.target)) : std::nullopt;
  }
  if (type.kind == TypeKind::kArray) {
    const uint64_t element = types.SizeOf(type.target);
    return element >= 8 ? PointeeOf(types, type.target, offset % element) : std::nullopt;
  }
  if (type.kind != TypeKind::kStruct) return std::nullopt;
  for (const Member& member : types.MembersOf(type)) {
    const uint64_t size = types.SizeOf(member.type);
    if (member.is_laid_out() && size >= 8 && offset - member.offset < size) {
      return PointeeOf(types, member.type, offset - member.offset);
    }
  }
  return std::nullopt;
}

Signatures::Signatures(const TypeGraph& types, const Abi& abi)
    : types_(types), abi_(abi), registers_(abi.arguments.begin(), abi.arguments.end()) {
  result_address_ = std::ranges::find(registers_, abi.result_address) - registers_.begin();
  if (result_address_ == registers_.size()) registers_.push_back(abi.result_address);
}

bool Signatures::HasFloats(TypeId id, int depth) const {
  const Type& type = types_.Stripped(id);
  if (type.kind == TypeKind::kFloat || depth > kMaxFloatSearchDepth) return true;
  if (type.kind == TypeKind::kArray) return HasFloats(type.target, depth + 1);
  return type.is_record() && std::ranges::any_of(types_.MembersOf(type), [&](const Member& member) {
           return member.is_laid_out() && HasFloats(member.type, depth + 1);
         });
}

bool Signatures::IsReturnedInMemory(TypeId id) const {
  const Type& type = types_.Stripped(id);
  if (!type.is_record()) return false;
  const bool may_be_floats = type.size <= kLargestInFloatRegisters && HasFloats(id);
  return (type.flags & Type::kNonTrivial) != 0 ||
         (type.size > kLargestInRegisters && !may_be_floats);
}

Signature Signatures::OfPrototype(TypeId prototype) const {
  Signature signature;
  const Type& function = types_.Stripped(prototype);
  if (function.kind != TypeKind::kFunction || (function.flags & Type::kOtherConvention) != 0)
    return signature;

  size_t next = 0;
  const Type& result = types_.Stripped(function.target);
  if (IsReturnedInMemory(function.target)) {
    signature.arguments[result_address_] = result.canonical;
    if (result_address_ == 0) ++next;
  } else if (result.kind == TypeKind::kDeclaration || result.size > kLargestInRegisters) {
    if (result_address_ == 0) return signature;  // It may or may not shift all the others.
  } else {
    signature.result = PointeeOf(types_, function.target).value_or(TypeId::kVoid);
  }

  for (const Member& parameter : types_.MembersOf(function)) {
    const Type& type = types_.Stripped(parameter.type);
    if (type.kind == TypeKind::kFloat && type.size <= 8) {
      if (abi_.floats_take_argument_registers) ++next;
      continue;
    }
    const bool is_plain =
        type.size > 0 && !HasFloats(parameter.type) && (type.is_scalar() || type.size > 1);
    const bool by_address =
        (type.flags & Type::kNonTrivial) != 0 ||
        (is_plain && type.size > kLargestInRegisters && abi_.large_records_by_address);
    const size_t words = by_address ? 1 : (type.size + 7) / 8;
    if ((!by_address && (!is_plain || words > 2)) || next + words > abi_.arguments.size())
      return signature;
    for (size_t word = 0; word < words; ++word) {
      signature.arguments[next++] =
          by_address ? type.canonical
                     : PointeeOf(types_, parameter.type, word * 8).value_or(TypeId::kVoid);
    }
  }
  if ((function.flags & Type::kVariadic) == 0) signature.register_count = next;
  return signature;
}

Signature Signatures::OfFunction(const Function& function, const FunctionInfo& info,
                                 Address first_instruction) const {
  const Signature declared = OfPrototype(function.prototype);
  Signature located{.result = declared.result};
  bool agrees = (function.flags & Function::kIrregular) == 0;
  ptrdiff_t pointer_count = 0;
  for (const Variable& variable : info.variables) {
    if (!variable.is_parameter || variable.scope != 0) continue;
    pointer_count += PointeeOf(types_, variable.type).has_value();
    for (const Location& location : info.LocationsOf(variable)) {
      const auto position = std::ranges::find(registers_, location.dwarf_register);
      if (location.base != Location::Base::kRegister || position == registers_.end() ||
          location.indirect || location.offset != 0 ||
          !info.Holds(variable, location, first_instruction)) {
        continue;
      }
      const size_t index = position - registers_.begin();
      located.arguments[index] =
          location.is_value
              ? PointeeOf(types_, variable.type, location.piece_offset).value_or(TypeId::kVoid)
              : types_.Canonical(variable.type);
      agrees &= (index < declared.register_count || index == result_address_) &&
                types_[located.arguments[index]].name == types_[declared.arguments[index]].name;
    }
  }
  if (!agrees) return located;

  // A pointer without a location may be one that callers do not pass, or pass a member of.
  const Type& prototype = types_[function.prototype];
  const auto is_pointer = [&](const Member& parameter) {
    return PointeeOf(types_, parameter.type).has_value();
  };
  const bool has_all =
      (function.flags & Function::kHasVariables) == 0 ||
      pointer_count >= std::ranges::count_if(types_.MembersOf(prototype), is_pointer);
  for (size_t i = 0; i < kMaxArguments; ++i) {
    const bool is_result = i == result_address_ && IsReturnedInMemory(prototype.target);
    if (located.arguments[i] == TypeId::kVoid && (has_all || is_result)) {
      located.arguments[i] = declared.arguments[i];
    }
  }
  located.register_count = declared.register_count;
  return located;
}

}  // namespace typesight
