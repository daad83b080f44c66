#include "core/program/folding.h"

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_set.h"
#include "core/program/demangle.h"

namespace typesight {

size_t CountMangledFunctions(const Image& image, Address entry) {
  const std::span<const Symbol> symbols = image.SymbolsStartingAt(entry);
  if (symbols.size() < 2) return 0;
  // A constructor's variants demangle alike, and GCC's local alias of a function is no other.
  absl::flat_hash_set<std::string> names;
  for (const Symbol& symbol : symbols) {
    const std::string_view raw = image.names[symbol.name];
    std::string name = Demangle(std::string(raw.substr(0, raw.find(".localalias"))).c_str());
    // A destructor that adds nothing to its base's is an alias of that, and of the same object.
    if (name.find("::~") != std::string::npos) name = "~";
    if (!name.empty()) names.insert(std::move(name));
  }
  return names.size();
}

bool IsSharedByUnits(const Image& image, Address entry) {
  const std::span<const Symbol> symbols = image.SymbolsStartingAt(entry);
  return symbols.empty() || std::ranges::any_of(symbols, [&](const Symbol& symbol) {
           const std::string_view name = image.names[symbol.name];
           return name.starts_with("_Z") && !name.starts_with("_ZL") &&
                  name.find("_GLOBAL__N_") == std::string_view::npos;
         });
}

}  // namespace typesight
