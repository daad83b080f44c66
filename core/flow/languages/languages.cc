// The list of languages.
#include <algorithm>
#include <array>

#include "core/flow/languages/language.h"

namespace typesight {

namespace {

constexpr std::array kLanguages = {&kC, &kCxx, &kRust, &kGo, &kAssembly};
constexpr Language kUnstatedLanguage;
constexpr Language kOtherLanguage = {.is_modelled = false};

// The first answer to a question that is not the default one.
template <typename Answer, typename... Words>
Answer AskAll(Answer (*Language::*question)(Words...), Words... words) {
  for (const Language* language : kLanguages) {
    if (const Answer answer = (language->*question)(words...); answer != Answer()) return answer;
  }
  return Answer();
}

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
  return AskAll(&Language::role_of_symbol, symbol);
}

bool PointsToArray(std::string_view member) { return AskAll(&Language::points_to_array, member); }

bool IsLibraryType(std::string_view name) { return AskAll(&Language::is_library_type, name); }

bool IsSequence(std::string_view name) { return AskAll(&Language::is_sequence, name); }

std::string_view PartOfContainer(std::string_view type, std::string_view member) {
  return AskAll(&Language::part_of_container, type, member);
}

const Routine* RoutineOf(const Image& image, const Function& function) {
  for (const Symbol& symbol : image.SymbolsStartingAt(function.entry)) {
    if (const Routine* routine = AskAll(&Language::routine_of, image.names[symbol.name]))
      return routine;
  }
  return nullptr;
}

}  // namespace typesight
