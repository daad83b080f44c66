#include "server/service/catalog/fair_share.h"

#include <gtest/gtest.h>

#include <future>

namespace typesight {
namespace {

constexpr Caller kGreedy = {.id = 1, .has_token = true};
constexpr Caller kModest = {.id = 2, .has_token = true};

uint64_t TakeAll(FairShare::Claim& claim, uint64_t step) {
  while (claim.TryGrow(step)) {
  }
  return claim.amount();
}

TEST(FairShare, EachCallerLeavesSomeForTheNext) {
  FairShare slots(64);
  FairShare::Claim greedy(slots, kGreedy);
  FairShare::Claim modest(slots, kModest);
  EXPECT_EQ(TakeAll(greedy, 1), 51);
  EXPECT_EQ(TakeAll(modest, 1), 10);
  greedy.ShrinkTo(1);
  EXPECT_EQ(slots.used(), 11);
}

TEST(FairShare, ATokenLeavesOneOfTwoSlotsAndAConnectionNone) {
  FairShare slots(2);
  FairShare::Claim token(slots, kGreedy);
  EXPECT_EQ(TakeAll(token, 1), 1);
  token.ShrinkTo(0);
  FairShare::Claim connection(slots, {.id = 3});
  EXPECT_EQ(TakeAll(connection, 1), 2);
}

TEST(FairShare, ASmallRequestFitsAfterItsOwnCallersLargeOnes) {
  FairShare bytes(1000);
  FairShare::Claim large(bytes, kGreedy);
  EXPECT_EQ(TakeAll(large, 120), 720);
  EXPECT_TRUE(FairShare::Claim(bytes, kGreedy).TryGrow(10));
  EXPECT_TRUE(FairShare::Claim(bytes, kModest).CouldEverGrow(750));
  EXPECT_FALSE(FairShare::Claim(bytes, kModest).CouldEverGrow(751));
}

TEST(FairShare, OfTwoThatWaitForEachOtherOneGivesUp) {
  FairShare bytes(1000);
  FairShare::Claim first(bytes, kGreedy);
  FairShare::Claim second(bytes, kModest);
  ASSERT_TRUE(first.TryGrow(300) && second.TryGrow(300));
  const auto work = [](FairShare::Claim* claim) {
    const bool has_grown = claim->Grow(400, absl::InfiniteFuture(), {});
    claim->ShrinkTo(0);
    return has_grown;
  };
  auto other = std::async(std::launch::async, work, &first);
  const bool has_grown = work(&second);
  EXPECT_NE(other.get(), has_grown);
}

}  // namespace
}  // namespace typesight
