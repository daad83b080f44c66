#include "core/dwarf/line_program.h"

#include <gmock/gmock.h>

#include <random>

#include "core/elf/binary.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

// Returns the number of rows.
size_t CheckRows(Bytes table, Bytes names) {
  const LineProgram program({.line = table, .line_str = names}, 0, "/source");
  for (size_t file = 0; file < program.file_count(); ++file) {
    EXPECT_LE(program.PathOf(file).size(), 3 * (table.size() + names.size()));
  }
  size_t count = 0;
  program.ForEachSequence([&](std::span<const LineRow> rows) {
    EXPECT_GE(rows.size(), 2);
    EXPECT_TRUE(std::ranges::adjacent_find(rows, std::greater_equal(), &LineRow::address) ==
                rows.end());
    count += rows.size();
  });
  return count;
}

TEST(LineProgramTest, SequencesRiseHoweverTheTableIsDamaged) {
  const Workbench bench;
  bench.Write("a.c", "int f(int x) {\n while (x > 3)\n x /= 2;\n return x;\n}\nint main(void) {}");
  std::mt19937 random(1);
  for (const std::string version : {"3", "5"}) {
    bench.Run("gcc -ffunction-sections a.c -o a -gdwarf-" + version);
    const ElfFile file = ElfFile::Open(bench / "a").value();
    const Bytes intact = DebugSection(file, "line");
    const Bytes names = DebugSection(file, "line_str");
    EXPECT_GE(CheckRows(intact, names), 8);
    EXPECT_EQ(CheckRows(intact.first(intact.size() - 1), names), 0);
    for (int round = 0; round < 20'000; ++round) {
      std::vector<uint8_t> damaged(intact.begin(), intact.end());
      for (int left = 1 + round % 4; left > 0; --left) {
        damaged[random() % damaged.size()] = random();
      }
      CheckRows(damaged, names);
    }
  }
}

}  // namespace
}  // namespace typesight
