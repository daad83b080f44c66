// The containers of libstdc++, libc++ and Abseil. Language says what each of these answers.
#pragma once

#include <string_view>

#include "core/flow/languages/language.h"

namespace typesight::cxx_library {

bool HasType(std::string_view name);
bool IsSequence(std::string_view name);
bool IsStartOfVector(std::string_view member);
std::string_view PartOf(std::string_view type, std::string_view member);
const Routine* RoutineOf(std::string_view symbol);

}  // namespace typesight::cxx_library
