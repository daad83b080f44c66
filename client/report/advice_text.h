// Advice in words, for the text report and the page alike. None of it is escaped yet.
#pragma once

#include <string>
#include <vector>

#include "client/report/report.h"

namespace typesight {

// One sentence each about members that are used together, and about mixed cache lines.
std::vector<std::string> Findings(const TypeReport& type);

// What to change, and what that gains. Empty without a proposal.
std::string Recommendation(const TypeReport& type, uint32_t line_size);

// What to check before following it.
inline constexpr char kReorderCaveat[] =
    "Reordering changes the ABI. Check casts, positional initialisers and code that copies a range "
    "of members.";

std::string DescribeSharing(const FalseSharing& pair, uint32_t line_size);

}  // namespace typesight
