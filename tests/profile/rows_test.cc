#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/profile/formats/gzip.h"
#include "tests/profile/sites.h"

namespace typesight {
namespace {

TEST(Rows, EverySpellingGivesTheSameProfile) {
  const std::string plain = "ab12,0x1f,3\nab12,0x20,4\nab12,0x1f,2\n";
  for (const std::string& text : {
           plain,
           Gzip(plain),
           std::string("\xef\xbb\xbf"
                       "Build ID;Address;Weight\r\n\r\nAB12;1F;5\r\n;;\r\n\"ab12\"; 0X20 ;4.0"),
           std::string("Hot spots, "
                       "March\n\nweight\tnote\taddress\tbuild_"
                       "id\n5\t\"a\tb\"\t1f\tab120000\n4\t\t20\tab12\n"),
           std::string("build_id,address,samples,weight\nab12,1f,1,5\nab12,20,1,4\n"),
           std::string("build_id,address,note,weight\nab12,1f,\"a\r\n\n# \"\"b\"\"\n\",5\n"
                       "ab12,20,,4\n"),
           std::string("note,build_id,address,weight\n\"\nlate\",ab12,1f,5\n5\" disk,ab12,20,4\n"),
           std::string("# from the fleet\rab12  1f  5e+00\rab12  20  4\r"),
           std::string(R"({"build_id":"ab12","address":"0x1f","weight":5,"tags":[[1]]})"
                       "\n"
                       R"({"buildId":"AB12","address":32,"weight":"4"})"),
       }) {
    const absl::StatusOr<Profile> profile = ReadBytes(text);
    ASSERT_TRUE(profile.ok()) << text << profile.status();
    EXPECT_EQ(WeightsOf(*profile), (Weights{{"ab12+1f", 5}, {"ab12+20", 4}})) << text;
  }
}

TEST(Rows, WithoutAWeightEachCountsOnce) {
  EXPECT_EQ(WeightsOf(ReadBytes("ab12,1f\nab12,1f\n").value()), (Weights{{"ab12+1f", 2}}));
  EXPECT_EQ(WeightsOf(ReadBytes("build_id,address,comm,pid\nab12,10,sh,7\n").value()),
            (Weights{{"ab12+10", 1}}));
}

TEST(Rows, WhatCannotBeReadIsNamed) {
  const std::pair<std::string, std::string> cases[] = {
      {"ab12,1f,1\nab12,1f,1,234\n", "line 2: it has 4 fields"},
      {"ab12;1f;1.000\n", "line 1: the weight '1.000'"},
      {"ab12,1f,-1\n", "the weight '-1'"},
      {"ab12,1f,1\nab12,1f\n", "line 2: the weight ''"},
      {"ab12,1.2E+10,1\n", "the address '1.2E+10'"},
      {"ab12,1f,1\nab1,1f,1\n", "line 2: the build-id 'ab1'"},
      {"ab1,1f,1\nab12,1f,1\n", "line 1: the build-id 'ab1'"},
      {"build_id,address,cycles\nab12,1f,7\n", "no column is named 'weight'"},
      {R"({"build_id":"ab12","address":1,"value":500})", "'value' has a number"},
      {",0x1f,500\nab12,1f,1\n", "line 1: the build-id ''"},
      {"oops,0x1f,500\nab12,1f,1\n", "line 1: the build-id 'oops'"},
      {"ab12,1f,18446744073709551615\nab12,20,2\n", "line 2: the weights add up"},
      {"build_id,address,note\nab12,1f,\"a\nab12,20,b\n", "not closed in the row 'ab12,1f"},
      {"build_id,address,note\nab12,1f,\"a\nab12,20,\"b\"\n", "line 3: a quote"},
      {"{\"address\":\n", "not one JSON object"},
      {"ab12,1f,1\n" + std::string(2 << 20, 'a'), "longer than 1 MiB"},
      {"some notes\n", "no row"},
      {std::string("\xff\xfe"
                   "a\0",
                   4),
       "UTF-16"},
      {"\177ELF", "a program"},
      {"", "empty"},
      {Gzip("ab12,1f,1\n").substr(0, 20), "cut short"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(std::string(ReadBytes(text).status().message()), testing::HasSubstr(message));
  }
}

TEST(Rows, SurviveDamage) {
  EXPECT_EQ(UnsoundMutations(
                "build_id,address,weight\n\"ab12\",1f,5\n{\"build_id\":\"ab12\",\"address\":32}\n"),
            0);
}

}  // namespace
}  // namespace typesight
