// Which of the types that were observed elsewhere a pointer is given.
#include "core/flow/precedents/vote.h"

#include "core/types/type_name.h"
#include "tests/flow/analysed.h"

namespace typesight {
namespace {

constexpr UnitId kOwnUnit{0};

class VoteTest : public AnalysedTest {
 protected:
  struct Seen {
    const char* type;
    uint32_t times;
    UnitId unit = UnitId{7};
  };

  // The vote is on a load of 8 bytes at offset 8.
  VoteTest() {
    Analyse(R"(
      struct apple { long seeds, weight; };
      struct crate { struct apple first; long count; };
      struct train { long cars, speed; };
      struct bytes { long size; short a, b, c, d; };
      long f(void *p) { return *(long *)((char *)p + 8); })");
  }

  // The winner's type, or "".
  std::string Winner(const std::vector<Seen>& seen, Vote::Quorum quorum = {}) {
    constexpr ProvenanceId kProvenance{1};
    std::vector<Observation> observations;
    observations.reserve(seen.size());
    for (const auto& [type, times, unit] : seen) {
      observations.push_back(
          {.provenance = kProvenance, .type = TypeNamed(type), .unit = unit, .count = times});
    }
    std::ranges::sort(observations);
    facts_.observations = ColdTable(std::move(observations));

    Vote vote(stages_->choices, stages_->uses.accesses());
    vote.Consider({kProvenance});
    const std::optional<Precedent> winner = vote.Decide(quorum);
    return winner ? TypeName(program().types, winner->view.type) : "";
  }
};

TEST_F(VoteTest, ATypeMustFitTheAccess) {
  EXPECT_EQ(Winner({}), "");
  EXPECT_EQ(Winner({{"struct bytes", 100}}), "");
  EXPECT_EQ(Winner({{"struct bytes", 100}, {"struct apple", 3}}), "struct apple");
}

TEST_F(VoteTest, ALayoutThatFitsCountsOnlyAgainstOthers) {
  EXPECT_EQ(Winner({{"struct apple", 100, UnitId::kNone}}), "");
  EXPECT_EQ(Winner({{"struct apple", 2}}), "struct apple");
  EXPECT_EQ(Winner({{"struct apple", 2}, {"struct train", 1, UnitId::kNone}}), "");
}

TEST_F(VoteTest, OneFunctionInAnotherUnitIsNoPrecedent) {
  EXPECT_EQ(Winner({{"struct apple", 1}}), "");
  EXPECT_EQ(Winner({{"struct apple", 1, kOwnUnit}}), "struct apple");
}

TEST_F(VoteTest, AWinnerNeedsAClearLead) {
  EXPECT_EQ(Winner({{"struct apple", 6}, {"struct train", 1}}), "struct apple");
  EXPECT_EQ(Winner({{"struct apple", 5}, {"struct train", 1}}), "");
}

TEST_F(VoteTest, TheOwnUnitCountsMost) {
  EXPECT_EQ(Winner({{"struct apple", 2}, {"struct train", 1, kOwnUnit}}), "struct train");
}

TEST_F(VoteTest, TypesThatNestAgreeOnTheSmallest) {
  EXPECT_EQ(Winner({{"struct crate", 5}, {"struct apple", 4}}), "struct apple");
}

TEST_F(VoteTest, AQuorumCountsTheTypesThatDoNotFitToo) {
  EXPECT_EQ(Winner({{"struct bytes", 6}, {"struct apple", 4}}, {.percent = 40}), "struct apple");
  EXPECT_EQ(Winner({{"struct bytes", 7}, {"struct apple", 3}}, {.percent = 40}), "");
  EXPECT_EQ(Winner({{"struct apple", 1, kOwnUnit}}, {.observations_in_unit = 2}), "");
  EXPECT_EQ(Winner({{"struct apple", 2, kOwnUnit}}, {.observations_in_unit = 2}), "struct apple");
}

}  // namespace
}  // namespace typesight
