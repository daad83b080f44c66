#include "core/profile/formats/symbol_lists.h"

#include <algorithm>
#include <ranges>

#include "absl/container/btree_map.h"
#include "core/base/address.h"
#include "core/base/status_macros.h"
#include "core/base/table.h"
#include "core/base/typed_text.h"

namespace typesight {
namespace {

// kallsyms has "[snd_pcm]" for the file "snd-pcm.ko.xz".
std::string KallsymsNameOf(const Module& module) {
  std::string name = module.Name();
  if (name.starts_with('[')) return name;
  name = name.substr(0, name.find(".ko"));
  std::ranges::replace(name, '-', '_');
  return "[" + name + "]";
}

}  // namespace

absl::StatusOr<std::vector<NamedPlace>> FindInPerfMap(Input& input,
                                                      std::span<const uint64_t> addresses) {
  absl::btree_multimap<uint64_t, size_t> unnamed;
  for (size_t n = 0; n < addresses.size(); ++n) unnamed.insert({addresses[n], n});
  const auto first_in = [&](AddressRange range) {
    const auto first = unnamed.lower_bound(range.begin);
    return first != unnamed.end() && first->first < range.end ? first : unnamed.end();
  };

  // A compiler may be in the middle of a line, so those that make no sense are passed over.
  std::vector<std::pair<AddressRange, std::string>> sampled;
  RETURN_IF_ERROR(ForEachLine(input, [&](std::string_view line) {
    const std::optional<uint64_t> start = ParseHex(TakeWord(line));
    const std::optional<uint64_t> size = ParseHex(TakeWord(line));
    if (start && size && first_in({*start, *start + *size}) != unnamed.end()) {
      sampled.emplace_back(AddressRange{*start, *start + *size}, Trim(line));
    }
    return absl::OkStatus();
  }));

  std::vector<NamedPlace> places(addresses.size());
  for (const auto& [range, name] : std::views::reverse(sampled)) {
    for (auto next = first_in(range); next != unnamed.end(); next = first_in(range)) {
      places[next->second] = {name, next->first - range.begin};
      unnamed.erase(next);
    }
  }
  return places;
}

absl::StatusOr<Kallsyms> Kallsyms::Read(Input& input) {
  Kallsyms list;
  RETURN_IF_ERROR(ForEachLine(input, [&](std::string_view line) {
    // kernel.kptr_restrict shows every address as 0.
    const uint64_t address = ParseHex(TakeWord(line)).value_or(0);
    const std::string_view kind = TakeWord(line);
    const std::string_view name = TakeWord(line);
    if (address == 0 || name.starts_with('$')) return absl::OkStatus();
    if (name == "_text" || name == "_stext") list.anchors_.emplace(name, address);
    const bool is_code = kind.find_first_of("tTwW") == 0 && name != "_etext";
    list.entries_[std::string(TakeWord(line))].push_back(
        {address, std::string(is_code ? name : "")});
    return absl::OkStatus();
  }));
  for (auto& [module, entries] : list.entries_) {
    std::ranges::stable_sort(entries, {}, [](const Entry& entry) {
      return std::pair(entry.address, !entry.name.empty());
    });
  }
  return list;
}

NamedPlace Kallsyms::Find(const Module& module, uint64_t address) const {
  const bool is_image = module.base == Module::Base::kSymbol;
  const auto entries = entries_.find(is_image ? "" : KallsymsNameOf(module));
  if (entries == entries_.end()) return {};
  if (is_image) {
    const auto anchor = anchors_.find(module.anchor);
    if (anchor == anchors_.end()) return {};
    address += anchor->second;
  } else {
    // No function starts at a module's base if it has been loaded anew since.
    const Entry* first = LastAtOrBefore(entries->second, module.load_address, &Entry::address);
    if (first == nullptr || first->address != module.load_address || first->name.empty()) return {};
    address += module.load_address;
  }
  const Entry* entry = LastAtOrBefore(entries->second, address, &Entry::address);
  return entry != nullptr ? NamedPlace{entry->name, address - entry->address} : NamedPlace();
}

}  // namespace typesight
