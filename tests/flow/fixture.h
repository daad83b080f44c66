// A fixture is a source file whose comments say what the answers for its functions must be.
// docs/contributing.md describes them.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/index/index.h"

namespace typesight {

// An answer in words, such as {"type": "struct node", "offset": "8"}. An expectation has only the
// fields that it cares about.
using Fields = std::map<std::string, std::string>;

Fields FieldsOf(const Index& index, const Answer& answer);
// "struct dict.name[]", "Book.asks|Book.bids", or "-" for none.
std::string OwnersAt(const Index& index, Address address);

// The way that a fixture would state it.
std::string InWords(const Fields& fields);

struct Expectation {
  int line = 0;
  bool required = true;  // Otherwise it is only allowed, as it also is outside its filter.
  std::string filter;    // For Build::Matches.
  Fields fields;

  bool IsMetBy(const Fields& answer) const;
};

struct Fixture {
  struct Variant {
    std::string filter;
    std::string flags;
  };

  static Fixture Read(const std::filesystem::path& path);

  std::filesystem::path path;
  std::vector<Variant> variants;
  std::map<std::string, std::vector<Expectation>> by_function;
};

}  // namespace typesight
