// One test for each fixture in each of its builds.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "core/arch/abi.h"
#include "core/arch/lifter.h"
#include "core/program/demangle.h"
#include "tests/flow/builds.h"
#include "tests/flow/fixture.h"

namespace typesight {
namespace {

struct Observed {
  std::string instruction;
  bool on_stack = false;
  Fields answer;
};

// Whether `symbol` is the function or a part or clone of it, such as "name.cold".
bool BelongsTo(const std::string& symbol, const std::string& function) {
  std::string name = Demangle(symbol.c_str());
  if (name.empty()) name = symbol;
  return name.substr(0, name.find_first_of(".(")) == function;
}

bool IsOnStack(const Image& image, const Build& build, Address address, const Operation& access) {
  const Abi& abi = *AbiOf(image.traits().cpu);
  const FrameRule* rule = image.FrameRuleAt(address);
  const bool has_frame_pointer =
      build.level == "O0" || (rule != nullptr && rule->base == abi.frame_pointer);
  return access.sum.base == abi.stack_pointer ||
         (has_frame_pointer && access.sum.base == abi.frame_pointer);
}

// The answer for each instruction of `function` that has one, or that accesses memory.
std::vector<Observed> Observe(const Index& index, const Build& build, const std::string& function) {
  const Image& image = index.program().image;
  const std::unique_ptr<Lifter> lifter =
      Lifter::For(image.traits().cpu, image.traits().is_kernel != 0);
  std::vector<Observed> observed;
  for (const Symbol& symbol : image.symbols) {
    if (symbol.kind != SymbolKind::kFunction ||
        !BelongsTo(std::string(image.names[symbol.name]), function)) {
      continue;
    }
    for (Address next = symbol.address; next < symbol.address + symbol.size;) {
      const Address address = next;
      std::vector<Operation> operations;
      next += lifter->Lift(image.BytesAt(address), address, operations);
      const auto access = std::ranges::find_if(operations, &Operation::accesses_memory);
      const Answer& answer = AnswerAt(index, address);
      if (access == operations.end() && answer.outcome != Outcome::kOk) continue;
      observed.push_back({fmt::format("{:x}: {}", address,
                                      lifter->Disassemble(image.BytesAt(address), address).text),
                          access != operations.end() && IsOnStack(image, build, address, *access),
                          FieldsOf(index, answer)});
      observed.back().answer["owner"] = OwnersAt(index, address);
    }
  }
  return observed;
}

// Empty if every expectation is met and no other type is named, the stack aside.
std::string Faults(const Build& build, const std::vector<Expectation>& expectations,
                   const std::vector<Observed>& observed) {
  std::string faults;
  for (const Expectation& expected : expectations) {
    if (!expected.required || !build.Matches(expected.filter)) continue;
    if (std::ranges::none_of(observed,
                             [&](const Observed& one) { return expected.IsMetBy(one.answer); })) {
      faults += fmt::format("  missing: {}\n", InWords(expected.fields));
    }
  }
  for (const Observed& one : observed) {
    if (one.on_stack || one.answer.at("kind") != "data") continue;
    if (std::ranges::none_of(expectations, [&](const Expectation& expected) {
          return expected.IsMetBy(one.answer);
        })) {
      faults += fmt::format("  unexpected: {}\n", InWords(one.answer));
    }
  }
  return faults;
}

struct Trial {
  Fixture fixture;
  Build build;
  size_t variant = 0;
};

void PrintTo(const Trial& trial, std::ostream* out) {
  *out << trial.fixture.variants[trial.variant].flags;
}

std::vector<Trial> AllTrials() {
  std::vector<Trial> trials;
  const std::filesystem::directory_iterator folder(FIXTURE_DIR);
  for (const std::filesystem::path& path :
       std::set<std::filesystem::path>(begin(folder), end(folder))) {
    const Fixture fixture = Fixture::Read(path);
    if (fixture.by_function.empty()) continue;  // A header, or another fixture's second unit.
    for (size_t variant = 0; variant < fixture.variants.size(); ++variant) {
      for (const Build& build : AllBuilds()) {
        if (build.Matches(fixture.variants[variant].filter)) {
          trials.push_back({fixture, build, variant});
        }
      }
    }
  }
  return trials;
}

std::string TrialName(const testing::TestParamInfo<Trial>& info) {
  const auto& [fixture, build, variant] = info.param;
  return fmt::format("{}_{}_{}_{}_{}", fixture.path.stem().native(), variant, build.compiler,
                     build.level, build.cpu);
}

class AccuracyTest : public testing::TestWithParam<Trial> {};

TEST_P(AccuracyTest, Answers) {
  const auto& [fixture, build, variant] = GetParam();
  const Workbench bench;
  bench.Run(build.Command(fixture.path, fixture.variants[variant].flags));
  const std::unique_ptr<const Index> index = IndexBinary(bench);
  ASSERT_NE(index, nullptr);

  for (const auto& [function, expectations] : fixture.by_function) {
    const std::vector<Observed> observed = Observe(*index, build, function);
    std::string report = Faults(build, expectations, observed);
    if (report.empty()) continue;
    for (const Observed& one : observed) {
      report += fmt::format("    {:<48} {}\n", one.instruction, InWords(one.answer));
    }
    ADD_FAILURE_AT(fixture.path.c_str(), expectations.front().line) << "in " << function << '\n'
                                                                    << report;
  }
}

INSTANTIATE_TEST_SUITE_P(Fixtures, AccuracyTest, testing::ValuesIn(AllTrials()), TrialName);

TEST(FaultsTest, ReportsMissingAndUnexpectedAnswers) {
  const Build build = {"gcc", "O2", "arm64"};
  const Fields key = {{"kind", "data"}, {"member", "key"}};
  const Fields next = {{"kind", "data"}, {"member", "next"}};
  EXPECT_EQ(Faults(build, {{.fields = key}}, {{.answer = key}, {.on_stack = true, .answer = next}}),
            "");
  EXPECT_EQ(Faults(build, {{.filter = "O2 !gcc-arm64", .fields = key}}, {}), "");
  EXPECT_EQ(Faults(build, {{.filter = "clang O2-arm64", .fields = key}}, {{.answer = next}}),
            "  missing: *, key, * * at *\n  unexpected: *, next, * * at *\n");
}

}  // namespace
}  // namespace typesight
