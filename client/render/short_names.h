// C++ names as people write them.
#pragma once

#include <string>
#include <string_view>

namespace typesight {

// Without inline namespaces and the default arguments of the standard library's and Abseil's
// templates: "std::map<long, std::string>". It takes any text that has types in it.
std::string ShortName(std::string_view name);

// Without its result, template arguments and parameters: "Exchange::Fill".
std::string BareFunctionName(std::string_view name);

// "node" for "struct node".
std::string_view WithoutKeyword(std::string_view name);

}  // namespace typesight
