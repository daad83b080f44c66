#include "tests/flow/builds.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "core/index/indexer.h"

namespace typesight {

bool Build::Matches(std::string_view filter) const {
  const auto has = [this](const std::string& word) {
    return word == compiler || word == level || word == cpu;
  };
  bool restricted = false;
  bool named = false;
  const std::vector<std::string> terms =
      absl::StrSplit(std::string(filter), ' ', absl::SkipEmpty());
  for (const std::string& term : terms) {
    const bool excludes = term.starts_with('!');
    const std::vector<std::string> words = absl::StrSplit(term.substr(excludes ? 1 : 0), '-');
    const bool holds = std::ranges::all_of(words, has);
    if (excludes && holds) return false;
    restricted |= !excludes;
    named |= holds;
  }
  return named || !restricted;
}

std::string Build::Command(const std::filesystem::path& source, std::string_view flags) const {
  // Functions that happen to have the same code must stay apart.
  const std::string driver =
      compiler == "gcc" ? triplet + "-gcc -fno-ipa-icf" : "clang-19 --target=" + triplet;
  return fmt::format("ln -sf '{}'/* .; {} -g -{} -Wl,--build-id -o binary {} {}",
                     source.parent_path().native(), driver, level, source.filename().native(),
                     flags);
}

std::vector<Build> AllBuilds() {
  std::vector<Build> builds;
  for (const char* compiler : {"gcc", "clang"}) {
    for (const char* level : {"O0", "O2"}) {
      builds.push_back({compiler, level, "x86_64", "x86_64-linux-gnu"});
      builds.push_back({compiler, level, "arm64", "aarch64-linux-gnu"});
      builds.push_back({compiler, level, "ppc64le", "powerpc64le-linux-gnu"});
    }
  }
  return builds;
}

std::unique_ptr<const Index> IndexBinary(const Workbench& bench) {
  const BinaryFiles files = {.executable = bench / "binary", .debug = bench / "binary"};
  EXPECT_EQ(BuildIndex(files, bench / "index", {}), absl::OkStatus());
  absl::StatusOr<std::unique_ptr<const Index>> index = Index::Open(bench / "index");
  EXPECT_EQ(index.status(), absl::OkStatus());
  return index.ok() ? *std::move(index) : nullptr;
}

const Answer& AnswerAt(const Index& index, Address address) {
  AnswerId id{};
  index.Resolve({&address, 1}, {&id, 1});
  if (index.answers().IsFused(address)) id = BareAnswer(Outcome::kNoMemoryOperand);
  return index.answers()[id];
}

}  // namespace typesight
