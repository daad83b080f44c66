#include "client/cli/queries/address_list.h"

#include <gtest/gtest.h>

#include "core/base/typed_text.h"

namespace typesight {
namespace {

TEST(AddressList, ReadsNumbersAsToolsPrintThem) {
  for (const char* line :
       {"11b5", "0x11B5", "0X11b5", "  11b5\t", "\ufeff11b5", "11b5\xc2\xa0", "11b5 # hot",
        "    11b5:", "\"0x11b5\"", "    11b5:\t48 8b 47 10\tmov 0x10(%rdi),%rax",
        "=> 0x00000000000011b5 <+4>:\tmov", "00000000000011b5 <walk>:"}) {
    const AddressEntry entry = ParseAddress(line).value();
    EXPECT_EQ(entry.number, 0x11b5) << line;
    EXPECT_EQ(entry.symbol, "") << line;
  }
}

TEST(AddressList, ReadsPlacesInSymbols) {
  for (const char* line :
       {"walk.cold+0x1c", "walk.cold + 1C", "<walk.cold+0x1c>", "walk.cold+0x1c/0x90",
        " ? walk.cold+0x1c/0x90 [ext4]", "[  12.5] RIP: 0010:walk.cold+0x1c/0x90"}) {
    const AddressEntry entry = ParseAddress(line).value();
    EXPECT_EQ(entry.symbol, "walk.cold") << line;
    EXPECT_EQ(entry.offset, 0x1c) << line;
    EXPECT_EQ(entry.number, std::nullopt) << line;
  }
}

TEST(AddressList, AWordOfHexDigitsMayBeEither) {
  const AddressEntry entry = ParseAddress("add").value();
  EXPECT_EQ(entry.symbol, "add");
  EXPECT_EQ(entry.number, 0xadd);
}

TEST(AddressList, GuessesNothing) {
  for (const char* line : {"0x", "0x12g", "10000000000000000", "-1", "12 34", "1.2E+10", "walk+",
                           "walk+28", "+0x1c", "12:30 lunch"}) {
    EXPECT_NE(ParseAddress(line).value().problem, nullptr) << line;
  }
}

TEST(AddressList, CountsLinesWithAnyEnds) {
  uint64_t line = 10;
  const std::vector<AddressEntry> entries = ParseAddressLines("1\r\n\r\n# note\r2\n\n3", line);
  ASSERT_EQ(entries.size(), 3);
  EXPECT_EQ(entries[0].line, 11);
  EXPECT_EQ(entries[1].line, 14);
  EXPECT_EQ(entries[2].line, 16);
}

TEST(AddressList, ReadsBuildIds) {
  for (const char* text :
       {"6f1c8a02", "6F1C8A02", " 0x6f1c8a02\r", "6f1c-8a02", "6f1c8a0200000000"}) {
    EXPECT_EQ(ParseBuildId(text), BuildId::FromHex("6f1c8a02")) << text;
  }
  for (const char* text : {"", "0000", "6f1", "../6f1c"}) {
    EXPECT_EQ(ParseBuildId(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace typesight
