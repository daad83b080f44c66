#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/types/type_graph.h"

namespace typesight {

// Gathers types and keeps one of each. Not thread-safe: each thread fills its own, and they are
// absorbed in a fixed order, so the graph does not depend on timing.
//
// A type may refer only to those added before it. Records therefore point to one another through
// declarations, which Finish completes. That also makes a record's identity independent of which
// of its pointees a unit happened to define.
class TypeCollector {
 public:
  TypeCollector();

  StringId Intern(std::string_view name) { return names_.Intern(name); }

  // Returns the id of an equal type if there is one. An array's `size` is its length here.
  TypeId Add(Type type, std::string_view name, std::span<const Member> members = {});

  // Until Finish, `canonical` does not see through declarations.
  const Type& operator[](TypeId id) const { return types_[Raw(id)]; }
  const Type& Stripped(TypeId id) const { return (*this)[(*this)[id].canonical]; }
  std::string_view NameOf(const Type& type) const { return names_[type.name]; }
  static uint64_t LengthOf(const Type& array) { return array.size; }
  std::span<const Member> MembersOf(const Type& type) const {
    return std::span(members_).subspan(type.first_member, type.member_count);
  }

  // Adds all types of `other`. The result maps its ids to ours.
  std::vector<TypeId> Absorb(const TypeCollector& other);

  // Ids stay as they are.
  TypeGraph Finish() &&;

 private:
  struct Fingerprint {
    uint64_t identity = 0;  // Equal for types that need not be told apart.
    uint64_t shape = 0;     // The same, without the typedefs and spellings that vary by unit.
  };

  Fingerprint FingerprintOf(const Type& type, std::string_view name,
                            std::span<const Member> members) const;
  TypeId Append(Type type, std::span<const Member> members, Fingerprint fingerprint);
  void CompleteDeclarations();

  std::vector<Type> types_;
  std::vector<Fingerprint> fingerprints_;
  std::vector<Member> members_;
  StringTableBuilder names_;
  absl::flat_hash_map<uint64_t, TypeId> by_identity_;
};

}  // namespace typesight
