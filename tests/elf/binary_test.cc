#include "core/elf/binary.h"

#include <elfutils/libdw.h>
#include <gmock/gmock.h>

#include "core/base/parallel.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

class BinaryTest : public testing::Test {
 protected:
  BinaryTest() {
    bench_.Write("a.c", "#include <stdio.h>\nFILE *out; int main(void) { return out->_flags; }");
    bench_.Run("gcc -g a.c -o plain");
  }

  absl::StatusOr<std::unique_ptr<Binary>> Open(std::string_view name) {
    return Binary::Open({.executable = bench_ / name, .debug = bench_ / name}, 2);
  }

  // The error after one byte of the compressed .debug_info was set.
  std::string ErrorWithByte(size_t offset) {
    bench_.Run("objcopy --compress-debug-sections=zlib plain packed");
    std::string contents = bench_.Read("packed");
    const ElfFile file = ElfFile::Open(bench_ / "packed").value();
    contents[file.Section(".debug_info")->header.sh_offset + offset] ^= 0x55;
    bench_.Write("damaged", contents);
    return Open("damaged").status().ToString();
  }

  Workbench bench_;
};

TEST_F(BinaryTest, HandsInflatedSectionsToLibdwOnSeveralThreads) {
  const std::unique_ptr<Binary> plain = Open("plain").value();
  for (const std::string method : {"zlib", "zstd", "zlib-gnu"}) {
    SCOPED_TRACE(method);
    bench_.Run("objcopy --compress-debug-sections=" + method + " plain packed");
    const std::unique_ptr<Binary> packed = Open("packed").value();
    EXPECT_EQ(AsText(DebugSection(packed->debug_file(), "info")),
              AsText(DebugSection(plain->debug_file(), "info")));
    ParallelFor(8, 4, [&](size_t, int) {
      Dwarf* dwarf = dwarf_begin_elf(packed->debug_elf(), DWARF_C_READ, nullptr);
      Dwarf_CU* unit = nullptr;
      Dwarf_Die die = {};
      EXPECT_EQ(dwarf_get_units(dwarf, nullptr, &unit, nullptr, nullptr, &die, nullptr), 0);
      EXPECT_STREQ(dwarf_diename(&die), "a.c");
      dwarf_end(dwarf);
    });
  }
}

TEST_F(BinaryTest, RefusesBombsAndDamagedStreams) {
  EXPECT_THAT(ErrorWithByte(offsetof(Elf64_Chdr, ch_size) + 4), testing::HasSubstr("not credible"));
  EXPECT_THAT(ErrorWithByte(sizeof(Elf64_Chdr) + 20), testing::HasSubstr(".debug_info is damaged"));
}

TEST_F(BinaryTest, AStrippedFileHasNoDebugElf) {
  bench_.Run("strip plain");
  EXPECT_EQ(Open("plain").value()->debug_elf(), nullptr);
}

}  // namespace
}  // namespace typesight
