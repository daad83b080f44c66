// What an index promises beyond its answers.
#include <gmock/gmock.h>

#include <map>

#include "core/index/indexer.h"
#include "core/types/type_name.h"
#include "tests/flow/builds.h"
#include "tests/flow/fixture.h"

namespace typesight {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

const Build kGcc = {"gcc", "O2", "x86_64", "x86_64-linux-gnu"};

class IndexTest : public testing::Test {
 protected:
  void Compile(const Build& build, const char* fixture, const std::string& flags = "") {
    bench_.Run(build.Command(std::filesystem::path(FIXTURE_DIR) / fixture,
                             "-shared -fPIC -nostdlib " + flags));
  }

  void Open() {
    index_ = IndexBinary(bench_);
    if (index_ == nullptr) throw std::runtime_error("no index");
  }

  Address Start(std::string_view function) const {
    return index_->program().image.AddressOf(function).value();
  }

  // The address of the first instruction in `function` that reads or writes `member`.
  Address AccessTo(std::string_view function, std::string_view member) const {
    const Symbol& symbol = *index_->program().image.SymbolAt(Start(function));
    for (Address address = symbol.address; address < symbol.address + symbol.size; ++address) {
      if (index_->answers().strings[AnswerAt(*index_, address).member] == member) return address;
    }
    throw std::runtime_error("no access to " + std::string(member));
  }

  Outcome OutcomeAt(Address address) const { return AnswerAt(*index_, address).outcome; }

  Workbench bench_;
  std::unique_ptr<const Index> index_;
};

// Each unit has types of its own and shares others, and its functions need precedents from all.
constexpr char kLargeUnit[] = R"(
  struct shared { long key; void *data; };
  #define JOIN(a, b, c) a##b##_##c
  #define ONE(unit, n) \
    struct JOIN(s, unit, n) { long a, b, c, d; struct shared link; char pad[n]; }; \
    long JOIN(get, unit, n)(struct JOIN(s, unit, n) *p, struct shared *q, long i, long j) { \
      q->data = p; return p->a + p->pad[i] + p[j].b + ((struct JOIN(s, unit, n) *)p->link.data)->d; }
  #define NAMED(unit, n) ONE(unit, n)
  #define TEN(m) m() m() m() m() m() m() m() m() m() m()
  #define X1() NAMED(UNIT, __COUNTER__)
  #define X10() X1() X1() X1() X1() X1() X1() X1() X1() X1() X1()
  #define X100() X10() X10() X10() X10() X10() X10() X10() X10() X10() X10()
  TEN(X100)
)";

TEST_F(IndexTest, BytesDoNotDependOnTheNumberOfThreads) {
  constexpr int kThreads = 4;
  bench_.Write("unit.c", kLargeUnit);
  bench_.Run(
      "for n in $(seq 10); do gcc -g -fPIC -DUNIT=$n -c unit.c -o $n.o; done; gcc -shared *.o -o "
      "binary");
  const auto index_with = [&](int threads) {
    std::map<std::string, int> steps;
    const IndexOptions options = {
        threads, [&](std::string_view phase, double) { ++steps[std::string(phase)]; }};
    EXPECT_EQ(BuildIndex({bench_ / "binary", bench_ / "binary"}, bench_ / "index", options),
              absl::OkStatus());
    // With fewer parts or tasks than threads, their order would go untested.
    EXPECT_GT(steps["reading"], kThreads + 1);
    EXPECT_GT(steps["analysing"], 2 * kThreads);
    return bench_.Read("index");
  };
  EXPECT_TRUE(index_with(kThreads) == index_with(1));
}

TEST_F(IndexTest, AnswersAndExplainsWithoutTheBinary) {
  Compile(kGcc, "tracking.c");
  IndexBinary(bench_);
  bench_.Run("mv index kept; rm binary");
  index_ = Index::Open(bench_ / "kept").value();

  const Address address = AccessTo("chain", "weight");
  EXPECT_EQ(FieldsOf(*index_, AnswerAt(*index_, address)).at("type"), "struct cell");
  EXPECT_EQ(index_->Explain(address).candidates.at(0).offset, 8);
}

TEST_F(IndexTest, ExplainsWhichVariableInWhichScope) {
  Compile({"clang", "O2", "x86_64", kGcc.triplet}, "scopes.c");
  Open();
  const Explanation why = index_->Explain(AccessTo("outer_wins", "link.prev"));
  EXPECT_THAT(why.frame_base, HasSubstr("rsp"));
  EXPECT_EQ(why.scope_count, 2);
  const Explanation::Candidate& winner = why.candidates.at(0);
  EXPECT_EQ(winner.variable, "n");
  EXPECT_EQ(winner.scope, "outer_wins");
  EXPECT_EQ(winner.scope_depth, 1);
  EXPECT_THAT(winner.location, HasSubstr("rdi"));
  EXPECT_EQ(winner.offset, 40);
  EXPECT_EQ(winner.rejection, "");
}

TEST_F(IndexTest, ExplainsWhyACandidateLost) {
  Compile(kGcc, "casts.c");
  Open();
  using Candidate = Explanation::Candidate;
  EXPECT_THAT(index_->Explain(AccessTo("downcast", "window")).candidates,
              Contains(AllOf(Field(&Candidate::variable, "sk"),
                             Field(&Candidate::rejection,
                                   "offset 56 is beyond the 16 bytes of struct sock"))));
}

TEST_F(IndexTest, ExplainsEachTrackingStep) {
  Compile(kGcc, "tracking.c");
  Open();
  using Step = Explanation::Step;
  const auto step = [this](const char* member) {
    return AllOf(Field(&Step::address, AccessTo("chain", member)),
                 Field(&Step::text, HasSubstr(member)));
  };
  EXPECT_THAT(index_->Explain(AccessTo("chain", "weight")).steps,
              AllOf(Contains(step("next")), Contains(step("cell"))));
}

TEST_F(IndexTest, SpellsRvalueReferencesAndVariadicFunctions) {
  for (const char* compiler : {"gcc", "clang"}) {
    Compile({compiler, "O2", "x86_64", kGcc.triplet}, "spellings.cpp");
    Open();
    const TypeGraph& types = index_->program().types;
    std::vector<std::string> names;
    for (const Member& member : types.MembersOf(types[types.Named("Hooks").front()])) {
      names.push_back(TypeName(types, member.type));
    }
    EXPECT_THAT(names, testing::ElementsAre("int &", "int &&", "int (*)(const char *)",
                                            "int (*)(const char *, ...)"));
  }
}

TEST_F(IndexTest, GivesTheReasonForAnAddressThatIsNoAccess) {
  Compile(kGcc, "members.c");
  Open();
  const Address access = AccessTo("plain", "weight");  // mov 8(%rdi),%rax; ret
  EXPECT_EQ(OutcomeAt(access + 1), Outcome::kNotInstruction);
  EXPECT_EQ(OutcomeAt(access + 4), Outcome::kNoMemoryOperand);
  EXPECT_EQ(OutcomeAt(0xdead0000), Outcome::kNoSymbol);
  EXPECT_TRUE(index_->Explain(access + 4).candidates.empty());
}

TEST_F(IndexTest, SaysWhenDebugInformationIsMissing) {
  Compile(kGcc, "members.c", "-g0");
  Open();
  EXPECT_EQ(OutcomeAt(Start("plain")), Outcome::kNoDebugInfo);
}

TEST_F(IndexTest, SaysWhenCodeIsMissing) {
  Compile(kGcc, "members.c");
  bench_.Run("objcopy --only-keep-debug binary");
  Open();
  EXPECT_EQ(OutcomeAt(Start("plain")), Outcome::kNoCode);
}

TEST_F(IndexTest, NamesNoTypeForAnotherArchitecture) {
  for (const char* triplet : {"riscv64-linux-gnu", "i386-linux-gnu", "x86_64-linux-gnux32",
                              "aarch64_be-linux-gnu", "powerpc64-linux-gnu"}) {
    Compile({"clang", "O2", "", triplet}, "members.c", "-fuse-ld=lld");
    Open();
    EXPECT_EQ(OutcomeAt(Start("plain")), Outcome::kUnsupportedArchitecture) << triplet;
  }
}

}  // namespace
}  // namespace typesight
