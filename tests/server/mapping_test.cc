#include "core/base/mapping.h"

#include <gtest/gtest.h>

#include "tests/support/workbench.h"

namespace typesight {
namespace {

TEST(Mapping, AFileThatIsCutReadsAsZerosAndSaysSo) {
  const Workbench bench;
  bench.Write("file", std::string(1 << 20, 'x'));
  Mapping::SurviveLostPages();
  const Mapping mapping = Mapping::OfFile(bench / "file").value();
  const volatile uint8_t* bytes = mapping.bytes().data();
  EXPECT_EQ(int{bytes[900'000]}, 'x');
  EXPECT_FALSE(mapping.HasLostPages());

  std::filesystem::resize_file(bench / "file", 100'000);
  EXPECT_EQ(int{bytes[900'000]}, 0);
  EXPECT_EQ(int{bytes[500'000]}, 0);
  EXPECT_EQ(int{bytes[0]}, 'x');
  EXPECT_TRUE(mapping.HasLostPages());
}

}  // namespace
}  // namespace typesight
