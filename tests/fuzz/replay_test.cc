// Runs each input in findings/TARGET, all of which once failed.
#include <gtest/gtest.h>

#include <filesystem>

#include "core/base/mapping.h"
#include "tests/fuzz/targets.h"

namespace typesight {
namespace {

TEST(FuzzTargets, SurviveTheirFindings) {
  int replayed = 0;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(TESTS_FOLDER "/fuzz/findings")) {
    if (file.is_directory()) continue;
    const auto* target = std::ranges::find(
        kFuzzTargets, file.path().parent_path().filename().native(), &FuzzTarget::name);
    ASSERT_NE(target, std::end(kFuzzTargets)) << file;
    std::cout << file << '\n' << std::flush;
    const Mapping mapping = Mapping::OfFile(file).value();
    // AddressSanitizer guards the ends of a copy.
    (*target)->run(std::vector(mapping.bytes().begin(), mapping.bytes().end()));
    ++replayed;
  }
  EXPECT_GT(replayed, 0);
}

}  // namespace
}  // namespace typesight
