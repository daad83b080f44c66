#include "core/types/type_collector.h"

#include <algorithm>
#include <utility>

#include "core/base/hash.h"

namespace typesight {
namespace {

// Works out what depends on the types that a type contains, innermost first: the sizes of arrays,
// and the flags that parts pass on. What would contain itself, or nest absurdly, is cut off as
// void.
class ContainmentWalk {
 public:
  ContainmentWalk(std::span<Type> types, std::span<Member> members)
      : types_(types), members_(members), heights_(types.size(), kUnvisited) {
    for (uint32_t id = 0; id < types.size(); ++id) Visit(id, 0);
  }

 private:
  static constexpr uint8_t kInProgress = 254;
  static constexpr uint8_t kUnvisited = 255;
  static constexpr uint64_t kMaxSize = uint64_t{1} << 48;

  uint8_t Visit(uint32_t id, int depth) {
    if (heights_[id] != kUnvisited || depth > kMaxTypeHeight) return heights_[id];
    heights_[id] = kInProgress;
    Type& type = types_[id];
    uint8_t height = 0;
    const auto contain = [&](TypeId& part) -> const Type& {
      const uint8_t below = Visit(Raw(types_[Raw(part)].canonical), depth + 1);
      if (below < kMaxTypeHeight) {
        height = std::max<uint8_t>(height, below + 1);
      } else {
        part = TypeId::kVoid;
      }
      const Type& contained = types_[Raw(types_[Raw(part)].canonical)];
      type.flags |= contained.flags & Type::kNonTrivial;
      return contained;
    };
    if (type.kind == TypeKind::kArray) {
      if (__builtin_mul_overflow(type.size, contain(type.target).size, &type.size)) type.size = 0;
      if (type.size <= types_[Raw(types_[Raw(type.target)].canonical)].size) {
        type.flags |= Type::kOpenEnded;
      }
    } else if (type.is_record()) {
      for (Member& member : members_.subspan(type.first_member, type.member_count)) {
        if (member.role == MemberRole::kVirtualMethod) continue;
        const Type& part = contain(member.type);
        if (type.kind == TypeKind::kStruct && member.is_laid_out()) type.flags &= ~Type::kOpenEnded;
        if (member.role == MemberRole::kVirtualBase) {
          type.flags |= Type::kHasVirtualBases;
          continue;
        }
        if (member.role == MemberRole::kBase) type.flags |= part.flags & Type::kHasVirtualBases;
        type.flags |= part.flags & Type::kOpenEnded;
      }
    }
    if (type.size > kMaxSize) type.size = 0;
    return heights_[id] = height;
  }

  std::span<Type> types_;
  std::span<Member> members_;
  std::vector<uint8_t> heights_;
};

}  // namespace

TypeCollector::TypeCollector() { Add(Type{}, ""); }

TypeId TypeCollector::Add(Type type, std::string_view name, std::span<const Member> members) {
  const Fingerprint fingerprint =
      types_.empty() ? Fingerprint{} : FingerprintOf(type, name, members);
  if (const auto known = by_identity_.find(fingerprint.identity); known != by_identity_.end()) {
    return known->second;
  }
  type.name = Intern(name);
  return Append(type, members, fingerprint);
}

TypeCollector::Fingerprint TypeCollector::FingerprintOf(const Type& type, std::string_view name,
                                                        std::span<const Member> members) const {
  const uint64_t name_hash = HashText(name);
  const Fingerprint& target = fingerprints_[Raw(type.target)];
  const int convention = type.flags & Type::kOtherConvention;
  const int spelling = type.flags & (Type::kRvalue | Type::kVariadic);
  uint64_t identity = HashNumbers(type.kind, type.size, type.stated_alignment,
                                  convention | spelling, name_hash, target.identity);
  uint64_t shape =
      HashNumbers(type.kind, type.size, convention | (type.flags & Type::kSigned), target.shape);
  for (const Member& member : members) {
    const Fingerprint& part = fingerprints_[Raw(member.type)];
    if (type.kind == TypeKind::kFunction) {
      identity = HashNumbers(identity, part.identity);
      shape = HashNumbers(shape, part.shape);
    } else if (member.is_laid_out()) {
      identity = HashNumbers(identity, HashText(names_[member.name]), member.offset,
                             member.first_bit, member.bit_size, part.shape);
    }
  }
  if (type.is_alias()) return {identity, target.shape};
  if (type.kind == TypeKind::kDeclaration || (type.flags & Type::kOneDefinition) != 0) {
    return {identity, name_hash};
  }
  return {identity, type.is_record() ? identity : shape};
}

TypeId TypeCollector::Append(Type type, std::span<const Member> members, Fingerprint fingerprint) {
  const auto id = static_cast<TypeId>(types_.size());
  type.canonical = type.is_alias() ? (*this)[type.target].canonical : id;
  type.first_member = members_.size();
  type.member_count = members.size();
  members_.insert(members_.end(), members.begin(), members.end());
  types_.push_back(type);
  fingerprints_.push_back(fingerprint);
  by_identity_.emplace(fingerprint.identity, id);
  return id;
}

std::vector<TypeId> TypeCollector::Absorb(const TypeCollector& other) {
  std::vector<TypeId> ours(other.types_.size());
  std::vector<Member> members;
  for (size_t id = 0; id < ours.size(); ++id) {
    const Fingerprint& fingerprint = other.fingerprints_[id];
    if (const auto known = by_identity_.find(fingerprint.identity); known != by_identity_.end()) {
      ours[id] = known->second;
      continue;
    }
    Type type = other.types_[id];
    members.clear();
    for (Member member : other.MembersOf(type)) {
      member.name = Intern(other.names_[member.name]);
      member.type = ours[Raw(member.type)];
      members.push_back(member);
    }
    type.name = Intern(other.names_[type.name]);
    type.target = ours[Raw(type.target)];
    ours[id] = Append(type, members, fingerprint);
  }
  return ours;
}

void TypeCollector::CompleteDeclarations() {
  absl::flat_hash_map<StringId, TypeId> definitions;  // Void where there are several.
  for (const Type& type : types_) {
    if (!type.is_record() || (type.flags & Type::kUnnamed) != 0) continue;
    const auto [entry, is_first] = definitions.emplace(type.name, type.canonical);
    if (!is_first) entry->second = TypeId::kVoid;
  }
  for (Type& type : types_) {
    if (type.is_alias()) type.canonical = (*this)[type.target].canonical;
    if (type.kind != TypeKind::kDeclaration) continue;
    const auto found = definitions.find(type.name);
    if (found != definitions.end() && found->second != TypeId::kVoid) {
      type.canonical = found->second;
    }
  }
}

TypeGraph TypeCollector::Finish() && {
  CompleteDeclarations();
  const ContainmentWalk walk(types_, members_);

  std::vector<std::pair<std::string_view, TypeId>> named;
  for (uint32_t id = 0; id < types_.size(); ++id) {
    const Type& type = types_[id];
    if (type.name != StringId::kEmpty && type.kind != TypeKind::kDeclaration &&
        type.kind != TypeKind::kQualifier) {
      named.emplace_back(names_[type.name], static_cast<TypeId>(id));
    }
  }
  std::ranges::sort(named);
  std::vector<TypeId> by_name(named.size());
  std::ranges::transform(named, by_name.begin(), [](const auto& entry) { return entry.second; });

  return {Table(std::move(types_)), Table(std::move(members_)), Table(std::move(by_name)),
          std::move(names_).FinishCold()};
}

}  // namespace typesight
