// Why samples have no type, in plain words. None of it is escaped yet.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/report/report.h"

namespace typesight {

struct UntypedReason {
  uint64_t weight = 0;
  std::string why;
  std::string way_out;  // May be empty.
};

// "31.2% has no type." Empty if all has one.
std::string UntypedHeadline(const EventReport& report);

// Those that cost at least 1%, or else the costliest, which is first.
std::vector<UntypedReason> UntypedReasons(const EventReport& report,
                                          const ResolvedProfile& profile);

// How more samples could get an owner. Empty if few lack one, or if nothing would help.
std::string OwnerHint(const EventReport& report, const ResolvedProfile& profile);

}  // namespace typesight
