// Holds the alignment that is worked out from DWARF to the compilers' own, over generated structs.
#include "core/types/alignment.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>

#include "core/index/index.h"
#include "core/index/indexer.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

constexpr int kStructs = 300;
// Each struct is declared once with each of these. Some give the same layout, and so the same
// DWARF.
constexpr std::array kPackings = {"", "1", "2", "4", "8", "16"};

std::string RandomMember(std::mt19937& random, int earlier_structs, int number) {
  static constexpr std::array kTypes = {"char",
                                        "short",
                                        "int",
                                        "long",
                                        "double",
                                        "long double",
                                        "__int128",
                                        "void *",
                                        "_Complex float",
                                        "_Complex int",
                                        "_Atomic int",
                                        "_Atomic(struct pair)",
                                        "_Atomic(_Complex float)",
                                        "v8",
                                        "v16",
                                        "v32",
                                        "wide"};
  std::string type = kTypes[random() % kTypes.size()];
  switch (random() % 8) {
    case 0:
      return fmt::format("unsigned m{} : {};", number, 1 + random() % 31);
    case 1:
      return fmt::format("{} m{}[{}];", type.starts_with("_Atomic") ? "char" : type, number,
                         1 + random() % 3);
    case 2:
      if (earlier_structs > 0) type = fmt::format("struct s{}_0", random() % earlier_structs);
      [[fallthrough]];
    default:
      return fmt::format("{} m{};", type, number);
  }
}

// The array `aN_P` has as many bytes as `struct sN_P` is aligned to.
std::string RandomStructs() {
  std::string source = R"(
    struct pair { char a, b; };
    typedef char v8 __attribute__((vector_size(8)));
    typedef float v16 __attribute__((vector_size(16)));
    typedef int v32 __attribute__((vector_size(32)));
    #ifdef __clang__
    typedef _BitInt(100) wide;
    #else
    typedef long wide;
    #endif
  )";
  std::mt19937 random(1);
  for (int n = 0; n < kStructs; ++n) {
    std::string members;
    for (int left = 1 + random() % 5; left > 0; --left)
      members += RandomMember(random, std::min(n, 20), left);
    for (size_t packing = 0; packing < kPackings.size(); ++packing) {
      source += fmt::format(
          "#pragma pack({0})\nstruct s{1}_{2} {{ {3} }} v{1}_{2};\n"
          "typedef char a{1}_{2}[__alignof__(struct s{1}_{2})]; a{1}_{2} b{1}_{2};\n",
          kPackings[packing], n, packing, members);
    }
  }
  return source;
}

std::vector<uint64_t> PlacesIn(const TypeGraph& types, const Type& record) {
  std::vector<uint64_t> places = {record.size};
  for (const Member& member : types.MembersOf(record))
    places.push_back(member.offset * 8 + member.first_bit);
  return places;
}

class AlignmentTest : public testing::TestWithParam<const char*> {};

TEST_P(AlignmentTest, IsTheCompilersAsFarAsTheLayoutShowsIt) {
  const Workbench bench;
  bench.Write("a.c", RandomStructs());
  bench.Run(fmt::format("{} -g -w -shared -nostdlib a.c -o a", GetParam()));
  ASSERT_EQ(BuildIndex({bench / "a", bench / "a"}, bench / "index", {}), absl::OkStatus());
  const std::unique_ptr<const Index> index = Index::Open(bench / "index").value();
  const TypeGraph& types = index->program().types;
  const auto named = [&](std::string_view prefix, int n, size_t packing) {
    return types.Named(fmt::format("{}{}_{}", prefix, n, packing)).front();
  };

  Alignments alignments(types);
  for (int n = 0; n < kStructs; ++n) {
    EXPECT_EQ(alignments.Of(named("struct s", n, 0)), types.SizeOf(named("a", n, 0))) << "s" << n;
    // A struct that is out of place in another may as well be packed itself.
    const auto is_struct = [&](const Member& member) { return types[member.type].is_record(); };
    if (std::ranges::any_of(types.MembersOf(types[named("struct s", n, 0)]), is_struct)) continue;
    for (size_t packing = 1; packing < kPackings.size(); ++packing) {
      const TypeId id = named("struct s", n, packing);
      std::set<uint64_t> possible;
      for (size_t twin = 0; twin < kPackings.size(); ++twin) {
        if (PlacesIn(types, types[id]) != PlacesIn(types, types[named("struct s", n, twin)]))
          continue;
        possible.insert(types.SizeOf(named("a", n, twin)));
      }
      EXPECT_TRUE(possible.contains(alignments.Of(id)))
          << alignments.Of(id) << " for "
          << bench.Run(fmt::format("grep 'struct s{}_{} {{' a.c", n, packing));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Compilers, AlignmentTest,
                         testing::Values("gcc", "clang-19", "aarch64-linux-gnu-gcc",
                                         "clang-19 --target=aarch64-linux-gnu",
                                         "powerpc64le-linux-gnu-gcc",
                                         "clang-19 --target=powerpc64le-linux-gnu"));

}  // namespace
}  // namespace typesight
