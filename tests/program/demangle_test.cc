#include "core/program/demangle.h"

#include <gtest/gtest.h>

namespace typesight {
namespace {

TEST(DemangleTest, KnowsCxxAndBothOfRustsSchemes) {
  EXPECT_EQ(Demangle("_ZNK4shop5Order5TotalEv"), "shop::Order::Total() const");
  EXPECT_EQ(Demangle("_Z4walki.cold"), "walk(int) [clone .cold]");
  EXPECT_EQ(Demangle("_ZN6garden4size17hbfe1f575b782fc27E"), "garden::size");
  EXPECT_EQ(Demangle("_RNvCs1234_6garden4size"), "garden::size");
}

TEST(DemangleTest, KnowsCxx20) {
  EXPECT_EQ(Demangle("_Z5twiceITk5SmalliET_PS0_"), "int twice<int>(int*)");
  EXPECT_EQ(Demangle("_Z4plusITnDaLi3EEiPi"), "int plus<3>(int*)");
  EXPECT_EQ(Demangle("_ZN1ScvT_ITk1CiEEv"), "S::operator int<int>()");
}

TEST(DemangleTest, LeavesOtherNamesAlone) {
  for (const char* name : {"", "_", "main", "i", "_Z", "_Rest"}) EXPECT_EQ(Demangle(name), "");
}

// Each parameter is a pair of the one before.
std::string DoublingName(std::string_view steps) {
  std::string name = "_Z1f1PIiiE";
  for (const char step : steps) name += std::string("S_IS") + step + "_S" + step + "_E";
  return name;
}

TEST(DemangleTest, GivesUpOnANameThatDoublesWithEachStep) {
  EXPECT_EQ(Demangle(DoublingName("0").c_str()), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
  EXPECT_EQ(Demangle(DoublingName("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ").c_str()), "");
}

TEST(DemangleTest, GivesUpOnSuchANameInCxx20Too) {
  const auto doubling = [](std::string_view steps) {
    std::string name = "_Z1fITnDaLi3EEv1PIiiE";
    for (const char step : steps) name += std::string("S0_IS") + step + "_S" + step + "_E";
    return Demangle(name.c_str());
  };
  EXPECT_EQ(doubling("1"), "void f<3>(P<int, int>, P<P<int, int>, P<int, int>>)");
  EXPECT_EQ(doubling("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"), "");
}

}  // namespace
}  // namespace typesight
