// The list of languages.
#include <algorithm>
#include <array>

#include "core/flow/languages/language.h"

namespace typesight {

namespace {

constexpr std::array kLanguages = {&kC, &kCxx, &kRust, &kGo, &kAssembly};
constexpr Language kUnstatedLanguage;
constexpr Language kOtherLanguage = {.is_modelled = false};

}  // namespace

const Language& LanguageOf(uint32_t dwarf_code) {
  for (const Language* language : kLanguages) {
    if (std::ranges::count(language->dwarf_codes, dwarf_code) != 0) return *language;
  }
  return dwarf_code == 0 ? kUnstatedLanguage : kOtherLanguage;
}

const Language& LanguageOf(const DebugInfo& debug, const Function& function) {
  return LanguageOf(function.unit != UnitId::kNone ? debug[function.unit].language : 0);
}

SymbolRole RoleOfSymbol(std::string_view symbol) {
  for (const Language* language : kLanguages) {
    const SymbolRole role = language->role_of_symbol(symbol);
    if (role != SymbolRole::kNone) return role;
  }
  return SymbolRole::kNone;
}

bool PointsToArray(std::string_view member) {
  return std::ranges::any_of(
      kLanguages, [&](const Language* language) { return language->points_to_array(member); });
}

}  // namespace typesight
