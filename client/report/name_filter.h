#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace typesight {

// Picks types or owners by the names that a user typed. Those may leave out "struct", spaces,
// default template arguments, namespaces, a member's type and a final "[]".
class NameFilter {
 public:
  // Without any, all are wanted.
  explicit NameFilter(std::vector<std::string> wanted) : wanted_(std::move(wanted)) {}

  bool wants_all() const { return wanted_.empty(); }
  bool Wants(const std::string& name);

  // For an error: "no sample touches a type named Ordr", and the names that it was asked about
  // which come near. `sort_key` lists them all.
  std::string WhyNone(std::string_view noun, std::string_view sort_key) const;

 private:
  std::vector<std::string> wanted_;
  absl::flat_hash_map<std::string, bool> verdicts_;
};

}  // namespace typesight
