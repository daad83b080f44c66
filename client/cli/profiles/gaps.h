// Why samples have no type, where the cause is a binary and not an instruction.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/session/session.h"
#include "client/report/report.h"
#include "core/profile/profile.h"

namespace typesight {

// The gap that an outcome stands for in one module, without its cost. Empty for the outcomes that
// are about one instruction. `target` is the module's binary, or why it has none.
std::optional<Gap> GapFor(v1::Outcome outcome, const Module& module, const Host& host,
                          const absl::StatusOr<Target>& target, const Session& session);

class GapList {
 public:
  // `event` is a position in ResolvedProfile::events.
  void Add(const Gap& gap, size_t event, const Cost& cost);

  // The costliest is first.
  std::vector<Gap> Finish(const ResolvedProfile& profile) const;

 private:
  struct Entry {
    Gap gap;
    std::map<size_t, Cost> costs;  // By event.
  };

  std::map<std::tuple<std::string, std::string, v1::Outcome, std::string>, Entry> entries_;
};

}  // namespace typesight
