#pragma once

#include <google/protobuf/generated_enum_reflection.h>

#include <string>
#include <string_view>
#include <vector>

namespace typesight {

// The word for each number of an enum of the API.
std::vector<std::string> WordsOf(const google::protobuf::EnumDescriptor& descriptor);

// "no_symbol" for OUTCOME_NO_SYMBOL. Empty for what is unspecified, and "unknown" for a value that
// only a newer daemon knows.
template <typename Enum>
std::string_view Word(Enum value) {
  static const auto words = WordsOf(*google::protobuf::GetEnumDescriptor<Enum>());
  return static_cast<size_t>(value) < words.size() ? std::string_view(words[value]) : "unknown";
}

}  // namespace typesight
