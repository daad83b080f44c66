#include "core/program/image.h"

#include <algorithm>

namespace typesight {

const Section* Image::SectionAt(Address address) const {
  const Section* section =
      LastAtOrBefore(sections, address, [](const Section& each) { return each.range.begin; });
  return section != nullptr && section->range.Contains(address) ? section : nullptr;
}

const Symbol* Image::SymbolAt(Address address) const {
  const auto covers = [&](const Symbol& symbol) { return address - symbol.address < symbol.size; };
  const Symbol* nearest = LastAtOrBefore(symbols, address, &Symbol::address);
  if (nearest == nullptr) return nullptr;
  // The first of several aliases is the largest.
  if (nearest != symbols.data() && nearest[-1].address == nearest->address) {
    nearest = SymbolsStartingAt(nearest->address).data();
  }
  if (covers(*nearest)) return nearest;
  const SymbolTail* tail = LastAtOrBefore(symbol_tails, address, &SymbolTail::begin);
  if (tail != nullptr && covers(symbols[tail->symbol])) return &symbols[tail->symbol];
  return nearest->address == address ? nearest : nullptr;
}

std::span<const Symbol> Image::SymbolsStartingAt(Address address) const {
  return std::ranges::equal_range(symbols, address, {}, &Symbol::address);
}

const Relocation* Image::RelocationAt(Address slot) const {
  const Relocation* relocation = LastAtOrBefore(relocations.lazily(), slot, &Relocation::slot);
  return relocation != nullptr && relocation->slot == slot ? relocation : nullptr;
}

const FrameRule* Image::FrameRuleAt(Address address) const {
  const FrameRule* rule = LastAtOrBefore(frame_rules.lazily(), address, &FrameRule::begin);
  return rule != nullptr && rule->base != kNoRegister ? rule : nullptr;
}

std::span<const uint32_t> Image::SymbolsNamed(std::string_view name) const {
  return std::ranges::equal_range(symbols_by_name, name, {},
                                  [&](uint32_t position) { return names[symbols[position].name]; });
}

std::optional<Address> Image::AddressOf(std::string_view name) const {
  const std::span<const uint32_t> named = SymbolsNamed(name);
  return named.size() == 1 ? std::optional(symbols[named.front()].address) : std::nullopt;
}

AddressRange Image::RangeBetween(std::string_view first, std::string_view last) const {
  const std::optional<Address> begin = AddressOf(first);
  const std::optional<Address> end = AddressOf(last);
  return begin && end && begin <= end ? AddressRange{*begin, *end} : AddressRange();
}

bool Image::IsImport(Address address) const {
  return traits().is_relocatable != 0 ? address < kModuleBase : kImportAddresses.Contains(address);
}

bool Image::IsCode(Address address) const {
  const Section* section = SectionAt(address);
  return section != nullptr &&
         (section->kind == SectionKind::kCode || section->kind == SectionKind::kStubs);
}

bool Image::HasBytesAt(Address address) const {
  const Section* section = SectionAt(address);
  return section != nullptr && section->has_contents != 0;
}

Bytes Image::BytesIn(AddressRange range) const {
  const Section* section = SectionAt(range.begin);
  if (section == nullptr || section->has_contents == 0) return {};
  const uint64_t rest = section->range.end - range.begin;
  return bytes.Slice(section->contents + (range.begin - section->range.begin),
                     std::min(std::min(range.size(), rest) + kLongestInstruction, rest));
}

std::optional<Address> Image::PointerAt(Address slot) const {
  if (const Relocation* relocation = RelocationAt(slot)) {
    if (relocation->kind != RelocationKind::kAddress) return std::nullopt;
    return relocation->target;
  }
  const auto pointer = ByteReader(BytesAt(slot)).Fixed<Address>();
  return pointer != 0 ? std::optional(pointer) : std::nullopt;
}

std::span<const HiddenEdge> Image::HiddenEdgesIn(AddressRange range) const {
  const std::span<const HiddenEdge> edges = hidden_edges.Whole();
  const auto first = std::ranges::lower_bound(edges, range.begin, {}, &HiddenEdge::begin);
  return {first, std::ranges::lower_bound(first, edges.end(), range.end, {}, &HiddenEdge::begin)};
}

}  // namespace typesight
