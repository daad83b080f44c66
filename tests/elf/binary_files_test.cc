#include "core/elf/binary_files.h"

#include <gmock/gmock.h>

#include "core/elf/file_identity.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

using testing::HasSubstr;
using Paths = std::pair<std::filesystem::path, std::filesystem::path>;

Paths MainFiles(const FoundFiles& found) { return {found.files.executable, found.files.debug}; }

class BinaryFilesTest : public testing::Test {
 protected:
  BinaryFilesTest() {
    bench_.Write("a.c", R"(
      #include <stdio.h>
      FILE *out;
      int main(void) { return out->_flags + RESULT; })");
    Build("full", 1, "0xaabbccdd11223344");
  }

  // Leaves NAME, NAME.debug and NAME.stripped.
  void Build(std::string_view name, int result, std::string_view id) {
    bench_.Run("n=" + std::string(name) + "; gcc -g a.c -o $n -DRESULT=" + std::to_string(result) +
               " -Wl,--build-id=" + std::string(id) +
               "; objcopy --only-keep-debug $n $n.debug; strip $n -o $n.stripped");
  }

  FoundFiles Find(std::string_view name) { return FindFiles(bench_ / name, places_).value(); }

  Workbench bench_;
  SearchPlaces places_ = {.debug_dirs = {bench_ / "dir"}, .perf_cache = bench_ / "perf"};
  const BuildId id_ = *BuildId::FromHex("aabbccdd11223344");
};

TEST_F(BinaryFilesTest, IdentifiesEachCopyOfABuild) {
  const auto holds = [&](std::string_view name) {
    const FileIdentity identity = Identify(bench_ / name).value();
    EXPECT_EQ(identity.id, id_);
    return std::tuple(identity.has_code, identity.has_dwarf, identity.has_symbols);
  };
  EXPECT_EQ(holds("full"), std::tuple(true, true, true));
  EXPECT_EQ(holds("full.debug"), std::tuple(false, true, true));
  EXPECT_EQ(holds("full.stripped"), std::tuple(true, false, false));
}

TEST_F(BinaryFilesTest, NamesWhatIsWrongWithAFile) {
  bench_.Run("head -c 5000 full >short; mkfifo pipe; touch empty");
  const auto error = [&](std::string_view name) {
    return Identify(bench_ / name).status().ToString();
  };
  EXPECT_THAT(error("a.c"), HasSubstr("a.c is not an ELF file"));
  EXPECT_THAT(error("empty"), HasSubstr("empty is not an ELF file"));
  EXPECT_THAT(error("short"), HasSubstr("short is cut short"));
  EXPECT_THAT(error("pipe"), HasSubstr("pipe is not a regular file"));
  EXPECT_THAT(error("none"), HasSubstr("none: No such file"));
}

TEST_F(BinaryFilesTest, OnlyDifferentCodeIsAConflict) {
  Build("twin", 2, "0xaabbccdd11223344");
  EXPECT_TRUE(CodeDiffers(bench_ / "full", bench_ / "twin.stripped").value());
  EXPECT_FALSE(CodeDiffers(bench_ / "full", bench_ / "full.stripped").value());
  EXPECT_FALSE(CodeDiffers(bench_ / "full.debug", bench_ / "full").value());
}

TEST_F(BinaryFilesTest, FindsTheDebugFileByBuildIdOrSaysWhereItLooked) {
  EXPECT_EQ(MainFiles(Find("full")), Paths(bench_ / "full", bench_ / "full"));
  const std::string place = bench_ / "dir/.build-id/aa/bbccdd11223344.debug";
  EXPECT_FALSE(Find("full.stripped").has_dwarf);
  EXPECT_THAT(Find("full.stripped").DescribeSearch(), HasSubstr("looked in: the file, " + place));
  bench_.Run("install -D full.debug " + place);
  EXPECT_EQ(MainFiles(Find("full.stripped")), Paths(bench_ / "full.stripped", place));
}

TEST_F(BinaryFilesTest, FindsAPaddedIdInPerfsCache) {
  const std::string place = bench_ / "perf/.build-id/aa/bbccdd11223344/elf";
  bench_.Run("install -D full.stripped " + place);
  places_.known_files = [&](const BuildId&) { return std::vector{bench_ / "full.debug"}; };
  const BuildId padded = BuildId::FromBytes(id_.bytes() + std::string(12, '\0'));
  EXPECT_EQ(MainFiles(FindFiles(padded, places_)), Paths(place, bench_ / "full.debug"));
}

TEST_F(BinaryFilesTest, FollowsADebugLinkButRefusesAnotherBuild) {
  for (const std::string_view id : {"sha1", "none", "0x0000000000000000"}) {
    SCOPED_TRACE(id);
    Build("one", 1, id);
    Build("two", 2000, id);
    bench_.Run("objcopy --add-gnu-debuglink=one.debug one.stripped");
    EXPECT_EQ(Identify(bench_ / "one").value().has_build_id, id == "sha1");
    EXPECT_EQ(Find("one.stripped").files.debug, bench_ / "one.debug");
    EXPECT_FALSE(FindFiles(bench_ / "one.stripped", {.follow_links = false}).value().has_dwarf);
    bench_.Run("cp two.debug one.debug");
    EXPECT_FALSE(Find("one.stripped").has_dwarf);
    EXPECT_THAT(Find("one.stripped").DescribeSearch(),
                HasSubstr("one.debug belongs to another build"));
  }
}

TEST_F(BinaryFilesTest, FindsTheAltFileUnderTheDebugDirectory) {
  for (const std::string_view form : {"", "--dwarf-5"}) {
    SCOPED_TRACE(form);
    bench_.Run("rm -rf dir; cp full one; cp full two; dwz " + std::string(form) +
               " -m alt -M /usr/lib/debug/.dwz/arch/a.debug one two");
    const FileIdentity alt = Identify(bench_ / "alt").value();
    EXPECT_TRUE(alt.is_alt);
    EXPECT_EQ(Find("one").missing_alt, alt.id);
    bench_.Run("install -D full.debug dir/.dwz/arch/a.debug");
    EXPECT_THAT(Find("one").DescribeSearch(), HasSubstr("a.debug belongs to another build"));
    bench_.Run("cp alt dir/.dwz/arch/a.debug");
    EXPECT_EQ(Find("one").files.alt, bench_ / "dir/.dwz/arch/a.debug");
    EXPECT_TRUE(Find("one").missing_alt.empty());
  }
}

}  // namespace
}  // namespace typesight
