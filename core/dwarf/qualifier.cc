#include "core/dwarf/qualifier.h"

#include "core/base/table.h"

namespace typesight {
namespace {

constexpr int kMaxQualifierDepth = 64;

}  // namespace

const Qualifier::Prefix& Qualifier::PrefixOf(Dwarf_Die& die, int depth) {
  if (!units_.contains(die.cu)) {
    Dwarf_Die unit;
    if (dwarf_diecu(&die, &unit, nullptr, nullptr) == nullptr) return none_;
    units_[die.cu] = Open(unit, none_, depth);
  }
  Container* container = units_[die.cu].get();
  for (; depth < kMaxQualifierDepth; ++depth) {
    const auto* found = LastAtOrBefore(container->children, die.addr, &Container::Child::address);
    if (found == nullptr || found->address == die.addr) break;
    Container::Child& child = container->children[found - container->children.data()];
    if (child.opened == nullptr) {
      auto opened = Open({.addr = child.address, .cu = die.cu}, container->prefix, depth);
      if (child.opened == nullptr) child.opened = std::move(opened);
    }
    container = child.opened.get();
  }
  return container->prefix;
}

std::unique_ptr<Qualifier::Container> Qualifier::Open(Dwarf_Die die, const Prefix& outer,
                                                      int depth) {
  auto container = std::make_unique<Container>(Container{.prefix = outer});
  ForEachChild(die, [&](Dwarf_Die& child) { container->children.push_back({child.addr}); });

  const int tag = dwarf_tag(&die);
  if (tag != DW_TAG_namespace && tag != DW_TAG_subprogram && !IsRecordTag(tag)) return container;
  Prefix& prefix = container->prefix;
  // A definition may stand apart from the declaration that has its place.
  Attributes attributes(die);
  std::optional<Dwarf_Die> declaration =
      attributes.Has(DW_AT_signature) ? attributes.Reference(DW_AT_signature) : attributes.Origin();
  if (declaration) prefix = PrefixOf(*declaration, depth + kMaxQualifierDepth / 4);
  const char* name = dwarf_diename(declaration ? &*declaration : &die);
  prefix.text += name != nullptr           ? name
                 : tag == DW_TAG_namespace ? "(anonymous namespace)"
                                           : "(anonymous)";
  if (name != nullptr) prefix.text += suffix_(declaration ? *declaration : die, name);
  prefix.text += "::";
  prefix.is_local |= name == nullptr || tag == DW_TAG_subprogram;
  return container;
}

}  // namespace typesight
