#include "core/elf/file_choice.h"

#include <gtest/gtest.h>

#include <vector>

namespace typesight {
namespace {

const FileTraits kFull = {kHasCode | kHasDwarf | kHasSymbols, 6};
const FileTraits kThin = {kHasCode | kHasDwarf | kHasSymbols, 4};
const FileTraits kStripped = {kHasCode};
const FileTraits kWithSymbols = {kHasCode | kHasSymbols};
const FileTraits kOnlySymbols = {kHasSymbols};
const FileTraits kSeparate = {kHasDwarf | kHasSymbols, 6};
const FileTraits kThinSeparate = {kHasDwarf | kHasSymbols, 4};
const FileTraits kNameless = {kHasDwarf, 6};
const FileTraits kWholeDwp = {.contents = kHasDwp, .packaged_units = 9};
const FileTraits kPartialDwp = {.contents = kHasDwp, .packaged_units = 2};

struct ChoiceCase {
  const char* rule;
  std::vector<FileTraits> files;
  FileChoice expected;
};

TEST(FileChoice, FollowsEachRule) {
  const ChoiceCase cases[] = {
      {"nothing", {}, {}},
      {"a full file serves for all", {kFull}, {.executable = 0, .debug = 0}},
      {"a stripped file has only code", {kStripped}, {.executable = 0}},
      {"a debug file has no code", {kSeparate}, {.debug = 0}},
      {"the two halves", {kSeparate, kStripped}, {.executable = 1, .debug = 0}},
      {"the first of equals", {kFull, kFull}, {.executable = 0, .debug = 0}},
      {"the first code stays", {kStripped, kFull}, {.executable = 0, .debug = 1}},
      {"fuller DWARF, last", {kThin, kSeparate}, {.executable = 0, .debug = 1}},
      {"fuller DWARF, first", {kSeparate, kThin}, {.executable = 1, .debug = 0}},
      {"symbols break a tie", {kNameless, kSeparate}, {.debug = 1}},
      {"symbols stand in for DWARF", {kStripped, kOnlySymbols}, {.executable = 0, .debug = 1}},
      {"any DWARF beats symbols", {kWithSymbols, {kHasDwarf}}, {.executable = 0, .debug = 1}},
      {"symbols from the executable", {kThin, kNameless}, {.executable = 0, .debug = 1}},
      {"symbols from a second executable",
       {kStripped, kNameless, kThin},
       {.executable = 0, .debug = 1, .symbols = 2}},
      {"symbols from thinner DWARF",
       {kThinSeparate, kStripped, kNameless},
       {.executable = 1, .debug = 2, .symbols = 0}},
      {"the dwp with most units", {kPartialDwp, kWholeDwp, kPartialDwp}, {.dwp = 1}},
      {"the first of equal dwps",
       {kFull, kWholeDwp, kWholeDwp},
       {.executable = 0, .debug = 0, .dwp = 1}},
      {"an alt file is another build's", {{kHasAlt}}, {}},
  };
  for (const auto& [rule, files, expected] : cases)
    EXPECT_TRUE(ChooseFiles(files) == expected) << rule;
}

}  // namespace
}  // namespace typesight
