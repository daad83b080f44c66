// Which of several candidates wins, for a load of 8 bytes.
#include "core/flow/choice/ranking.h"

#include "core/types/type_name.h"
#include "tests/flow/analysed.h"

namespace typesight {
namespace {

using enum Dominance;

class RankingTest : public AnalysedTest {
 protected:
  struct Entrant {
    const char* type;
    Dominance dominance;
    bool is_disputed = false;
  };

  RankingTest() {
    Analyse(R"(
      struct sock { long state; };
      struct tcp { struct sock sk; long window; };
      struct file { long mode; };
      struct twin { long state, more; };
      struct halves { int low, high; };
      long f(long *p) { return *p; })");
  }

  // The winner's type, or "" if nothing decides. The order of the entrants must not matter.
  std::string Winner(std::vector<Entrant> entrants) {
    const std::string winner = WinnerInOrder(entrants);
    std::ranges::reverse(entrants);
    EXPECT_EQ(WinnerInOrder(entrants), winner);
    return winner;
  }

 private:
  std::string WinnerInOrder(const std::vector<Entrant>& entrants) {
    const Access access = stages_->choices.AccessAt(AccessNumber(0));
    CandidateList candidates;
    for (const auto& [name, dominance, is_disputed] : entrants) {
      const View view = {.type = TypeNamed(name), .is_disputed = is_disputed};
      const std::span<const MemberPath> paths = access.objects.PathsAt({view.type, 8});
      candidates.push_back({.object = {view, {dominance, Rule::kTracked}},
                            .paths = paths,
                            .fit = FitOf(access.types, paths.front(), access.operation)});
    }
    const Candidate* winner = Rank(access, candidates);
    return winner != nullptr ? TypeName(access.types, winner->type()) : "";
  }
};

TEST_F(RankingTest, TheNearerViewWins) {
  EXPECT_EQ(Winner({{"struct sock", kDominates}, {"struct file", kLive}}), "struct file");
  EXPECT_EQ(Winner({{"struct sock", kPostDominates}, {"struct file", kOnSomePaths}}),
            "struct sock");
}

TEST_F(RankingTest, TheOuterObjectWinsIfEveryPathHasIt) {
  EXPECT_EQ(Winner({{"struct sock", kLive}, {"struct tcp", kPostDominates}}), "struct tcp");
}

TEST_F(RankingTest, ADowncastBehindATestDoesNotApplyToTheTest) {
  EXPECT_EQ(Winner({{"struct sock", kLive}, {"struct tcp", kOnSomePaths}}), "struct sock");
}

TEST_F(RankingTest, AnOuterObjectBorrowsDominanceButLosesATieWithIt) {
  EXPECT_EQ(
      Winner({{"struct sock", kLive}, {"struct tcp", kPostDominates}, {"struct file", kDominates}}),
      "struct tcp");
  EXPECT_EQ(
      Winner({{"struct sock", kLive}, {"struct tcp", kPostDominates}, {"struct file", kLive}}),
      "struct file");
}

TEST_F(RankingTest, FitOnlyBreaksATie) {
  EXPECT_EQ(Winner({{"struct halves", kLive}, {"struct file", kLive}}), "struct file");
  EXPECT_EQ(Winner({{"struct halves", kLive}, {"struct file", kDominates}}), "struct halves");
}

TEST_F(RankingTest, AMemberBeatsAScalarUnlessOnlySomePathsHaveIt) {
  EXPECT_EQ(Winner({{"long int", kLive}, {"struct file", kPostDominates}}), "struct file");
  EXPECT_EQ(Winner({{"long int", kLive}, {"struct file", kOtherBranch}}), "long int");
}

TEST_F(RankingTest, ATieIsAmbiguousUnlessBothNameTheSameMember) {
  EXPECT_EQ(Winner({{"struct sock", kLive}, {"struct file", kLive}}), "");
  EXPECT_EQ(Winner({{"struct sock", kLive}, {"struct twin", kLive}}), "struct twin");
}

TEST_F(RankingTest, ADisputedTypeNeverWins) {
  EXPECT_EQ(Winner({{"struct sock", kDominates, true}}), "");
  EXPECT_EQ(Winner({{"struct sock", kDominates, true}, {"struct file", kOtherBranch}}),
            "struct file");
}

}  // namespace
}  // namespace typesight
