#include "core/profile/advice/wide_access.h"

#include <gtest/gtest.h>

#include <random>

namespace typesight {
namespace {

TEST(WideAccess, SharesAddUpAndFollowTheBytesHoweverTheCostArrives) {
  v1::Answer answer;
  for (const auto& [distance, width] : {std::pair(0, 8), {8, 4}, {12, 2}}) {
    answer.add_members("m" + std::to_string(distance));
    v1::Answer::Part& part = *answer.add_parts();
    part.set_distance(distance);
    part.set_width(width);
  }
  WideAccess wide(answer);
  std::mt19937 random(1);
  std::vector<Cost> sums(3);
  for (int n = 0; n < 700; ++n) {
    const Cost cost = Cost::OfSample(random() % 3, n < 350 ? 300 : 0);
    const std::vector<Cost> shares = wide.Share(cost);
    Cost whole;
    for (size_t part = 0; part < sums.size(); ++part) {
      sums[part] += shares[part];
      whole += shares[part];
    }
    ASSERT_EQ(std::tie(whole.samples, whole.weight, whole.latency),
              std::tie(cost.samples, cost.weight, cost.latency));
  }
  for (size_t part = 0; part < sums.size(); ++part) {
    EXPECT_EQ(sums[part].samples, 400 >> part);
    EXPECT_EQ(sums[part].latency, 300 * sums[part].latency_samples);
  }
}

}  // namespace
}  // namespace typesight
