// The lists that name code for which there is no binary.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/profile/formats/input.h"
#include "core/profile/module.h"

namespace typesight {

struct NamedPlace {
  std::string function;  // Empty if the list has none there.
  uint64_t offset = 0;
};

// Looks run-time addresses up in a JIT compiler's perf-PID.map, whose lines are "START SIZE NAME".
// Where code was replaced, the later line counts. Returns one place for each address.
absl::StatusOr<std::vector<NamedPlace>> FindInPerfMap(Input& input,
                                                      std::span<const uint64_t> addresses);

// The functions in a copy of /proc/kallsyms.
class Kallsyms {
 public:
  static absl::StatusOr<Kallsyms> Read(Input& input);

  // Takes an address of the kernel or of one of its modules, in the terms of a Site. The list must
  // be of the same build of the kernel. It may be of another boot, but then modules get no names.
  NamedPlace Find(const Module& module, uint64_t address) const;

 private:
  struct Entry {
    uint64_t address = 0;
    std::string name;  // Empty for data, which only ends the function before it.
  };

  // By the module's name, which is empty for the kernel itself. Each is in address order.
  std::map<std::string, std::vector<Entry>, std::less<>> entries_;
  std::map<std::string, uint64_t, std::less<>> anchors_;
};

}  // namespace typesight
