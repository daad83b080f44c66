#include "server/service/queries/owner_names.h"

#include <map>

#include "core/base/utf8.h"
#include "core/flow/owners/own_members.h"
#include "core/types/type_name.h"

namespace typesight {

OwnerNames::Id OwnerNames::Find(OriginsId origins, std::span<const StackFrame> stack) {
  if (origins == OriginsId::kUnknown) return Id::kNone;
  const Index* index = stack.front().index;
  if (stack.size() > 1 && index->owners()[origins].Has(Origin::Kind::kArgument)) {
    return Name(FindOwners(origins, stack));
  }
  const auto [entry, is_new] = without_callers_.try_emplace({index, origins});
  if (is_new) entry->second = Name(FindOwners(origins, stack));
  return entry->second;
}

OwnerNames::Id OwnerNames::Name(const Owners& owners) {
  if (owners.empty()) return Id::kNone;
  Id& id = by_owners_[owners];
  if (id != Id::kNone) return id;
  // A record that units define differently is still one name.
  std::map<std::string, const Owner*> named;
  for (const Owner& owner : owners) {
    named.try_emplace(Utf8Text(NameOfOwner(owner.index->program(), owner.origin)), &owner);
  }
  Names names;
  for (const auto& [name, owner] : named) names.owners.push_back(name);
  const auto& [index, first] = *named.begin()->second;
  const TypeGraph& types = index->program().types;
  names.type = Utf8Text(TypeName(types, TypeOfOwner(types, first)));
  const auto [entry, is_new] =
      by_names_.try_emplace({names.owners, names.type}, static_cast<Id>(names_.size()));
  if (is_new) names_.push_back(std::move(names));
  return id = entry->second;
}

}  // namespace typesight
