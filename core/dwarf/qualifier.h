#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/dwarf/die.h"

namespace typesight {

// Finds the namespaces, classes and functions around a DIE. libdw has no link to a parent, so this
// searches down from the unit, and remembers the children of each DIE that it passes through.
class Qualifier {
 public:
  struct Prefix {
    std::string text;       // "re2::Prog::"
    bool is_local = false;  // Inside a function or an unnamed namespace.
  };

  // Valid until Clear.
  // Gives what a DIE's name lacks at its end: see template_names.h.
  using Suffix = std::function<std::string(Dwarf_Die&, std::string_view name)>;

  explicit Qualifier(Suffix suffix) : suffix_(std::move(suffix)) {}

  const Prefix& PrefixOf(Dwarf_Die& die) { return PrefixOf(die, 0); }

  void Clear() { units_.clear(); }

 private:
  struct Container {
    struct Child {
      void* address;
      std::unique_ptr<Container> opened;
    };
    Prefix prefix;  // Of its children.
    std::vector<Child> children;
  };

  const Prefix& PrefixOf(Dwarf_Die& die, int depth);
  std::unique_ptr<Container> Open(Dwarf_Die die, const Prefix& outer, int depth);

  const Suffix suffix_;
  absl::flat_hash_map<Dwarf_CU*, std::unique_ptr<Container>> units_;
  const Prefix none_;
};

}  // namespace typesight
