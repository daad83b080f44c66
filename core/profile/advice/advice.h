// What a profile says about how to lay a struct out. Cache lines are counted as if each object
// started one.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/profile/advice/false_sharing.h"
#include "core/profile/advice/use.h"
#include "typesight/v1/query_service.pb.h"

namespace typesight {

struct Advice {
  // Members that one function was sampled on.
  struct Company {
    std::string_view function;
    std::vector<std::string> members;
    uint64_t weight = 0;
    int lines = 0;
  };

  // A cache line on which each store evicts, from other cores, members that they only read.
  struct MixedLine {
    uint64_t line = 0;
    std::vector<std::string> written;
    std::vector<std::string> read_mostly;
  };

  struct Proposal {
    v1::TypeLayout layout;
    std::vector<std::string> leading;  // The members up to the last sampled one, in the new order.
    std::vector<std::string> apart;    // Those that get a line of their own, against false sharing.
    // The lines that a function touches in one object, averaged by the functions' weights.
    double lines_before = 0;
    double lines_after = 0;
  };

  std::vector<Company> together;  // The heaviest is first.
  std::vector<MixedLine> mixed;
  std::optional<Proposal> proposal;  // Only if it is better.
};

// `uses` are those of this type. `sharing` may be of any.
Advice Advise(const v1::TypeLayout& layout, std::span<const Use* const> uses,
              std::span<const FalseSharing> sharing, uint32_t line_size);

}  // namespace typesight
