#include "client/render/short_names.h"

#include <gtest/gtest.h>

#include <random>

#include "client/render/text.h"

namespace typesight {
namespace {

TEST(ShortName, DropsOnlyWhatIsDefault) {
  EXPECT_EQ(ShortName("std::map<long int, Level, std::less<long int>, "
                      "std::allocator<std::pair<long int const, Level> > >"),
            "std::map<long, Level>");
  EXPECT_EQ(ShortName("const std::__1::vector<std::__1::basic_string<char, "
                      "std::__1::char_traits<char>, std::__1::allocator<char> > > &"),
            "const std::vector<std::string> &");
  EXPECT_EQ(ShortName("absl::lts_20230802::flat_hash_set<int, "
                      "absl::lts_20230802::hash_internal::Hash<int>, std::equal_to<int> >"),
            "absl::flat_hash_set<int>");
  EXPECT_EQ(ShortName("std::set<int, std::greater<int>, std::allocator<int> >"),
            "std::set<int, std::greater<int>>");
  EXPECT_EQ(ShortName("std::set<int, std::less<void> >"), "std::set<int, std::less<void>>");
  EXPECT_EQ(ShortName("Pool<int, std::allocator<int> >"), "Pool<int, std::allocator<int>>");
  EXPECT_EQ(ShortName("std::function<void (int, char)>"), "std::function<void (int, char)>");
  EXPECT_EQ(ShortName("bool operator<(A, B)"), "bool operator<(A, B)");
}

TEST(BareFunctionName, KeepsTheScopeAndTheName) {
  EXPECT_EQ(BareFunctionName("Exchange::Fill(unsigned long) const"), "Exchange::Fill");
  EXPECT_EQ(BareFunctionName("void (anonymous namespace)::Walk<int, A<char> >(int)"), "Walk");
  EXPECT_EQ(BareFunctionName("Table<int>::operator[](long)"), "Table::operator[]");
  EXPECT_EQ(BareFunctionName("Key::operator<(Key const&) const"), "Key::operator<");
  EXPECT_EQ(BareFunctionName("lookup.isra.0"), "lookup");
}

TEST(ShortName, TakesAnyText) {
  constexpr std::string_view kPieces[] = {
      "<", ">", "(", ")", ",", " ", "std::", "absl::lts_", "::", "a", "operator", "const", "é"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    std::string text;
    for (size_t n = random() % 24; n > 0; --n) text += kPieces[random() % std::size(kPieces)];
    EXPECT_LE(ShortName(text).size(), 2 * text.size()) << text;
    EXPECT_LE(BareFunctionName(text).size(), text.size()) << text;
    EXPECT_LE(DisplayWidth(Elided(text, 9)), 9) << text;
    EXPECT_EQ(Utf8Text(Elided(text, 9)), Elided(text, 9)) << text;
  }
}

}  // namespace
}  // namespace typesight
