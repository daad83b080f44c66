// Names the functions of code that has no binary at hand.
#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "client/cli/profiles/binary_finder.h"
#include "client/cli/profiles/site_resolver.h"
#include "core/profile/formats/symbol_lists.h"

namespace typesight {

// Uses the lists of one recording's run: a JIT compiler's perf-PID.map, and kallsyms.
class FunctionNames {
 public:
  // The names are kept in `storage`.
  FunctionNames(const Recording& recording, const BinaryFinder& finder,
                std::deque<std::vector<NamedPlace>>& storage)
      : recording_(recording), finder_(finder), storage_(storage) {}

  // Names those of `uses` that have no function. There is one for each site.
  void FillIn(const Module& module, std::span<const SiteCost> sites, std::span<Use> uses);

 private:
  std::vector<NamedPlace> FromPerfMap(const Module& module, std::span<const uint64_t> addresses);
  std::vector<NamedPlace> FromKallsyms(const Module& module, std::span<const uint64_t> addresses);
  Kallsyms ReadKallsyms() const;

  const Recording& recording_;
  const BinaryFinder& finder_;
  std::deque<std::vector<NamedPlace>>& storage_;
  std::optional<Kallsyms> kallsyms_;  // Read on first use.
};

}  // namespace typesight
