#include "core/types/layout.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>

#include "core/index/index.h"
#include "core/index/indexer.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

// The type `T` that some source code defines, as a compiler describes it.
class CompiledType {
 public:
  CompiledType(std::string_view compiler, std::string_view source) {
    const Workbench bench;
    bench.Write("source", fmt::format("{}\nT object; int main() {{}}", source));
    bench.Run(fmt::format("{} -g source -o program", compiler));
    EXPECT_EQ(BuildIndex({bench / "program", bench / "program"}, bench / "index", {}),
              absl::OkStatus());
    index_ = Index::Open(bench / "index").value();
    id_ = types().Named("T").front();
  }

  uint64_t Hash() const { return LayoutHasher(types())(id_); }

  // "SIZE/ALIGNMENT: NAME@OFFSET+SIZE ...", with BYTE.BIT+BITSb for bits and ">" for each level.
  std::string Described() const {
    const Layout layout = LayoutOf(types(), id_);
    std::string text = fmt::format("{}/{}:", layout.size, layout.alignment);
    for (const LayoutField& field : layout.fields) {
      constexpr std::array kRoles = {"", "base", "hole", "padding", "virtual"};
      text += fmt::format(" {}{}{}@{}", std::string(field.depth, '>'), kRoles[Raw(field.role)],
                          field.member ? types().names[field.member->name] : "", field.offset);
      text += field.bit_size != 0 ? fmt::format(".{}+{}b", field.first_bit, field.bit_size)
                                  : fmt::format("+{}", field.size);
    }
    return text;
  }

 private:
  const TypeGraph& types() const { return index_->program().types; }

  std::unique_ptr<const Index> index_;
  TypeId id_ = TypeId::kVoid;
};

void ExpectLayout(std::string_view language, std::string_view source, std::string_view expected) {
  for (const char* compiler : {"gcc", "clang-19"}) {
    EXPECT_EQ(CompiledType(fmt::format("{} -x {}", compiler, language), source).Described(),
              expected)
        << compiler << ": " << source;
  }
}

TEST(LayoutTest, HasHolesPaddingAndBits) {
  ExpectLayout("c", "typedef struct { char a; long b; unsigned c : 3, : 7, d : 2; char e[]; } T;",
               "24/8: a@0+1 hole@1+7 b@8+8 c@16.0+3b hole@16.3+5b hole@17.0+2b d@17.2+2b "
               "hole@17.4+4b e@18+0 padding@18+6");
}

TEST(LayoutTest, OpensUnnamedMembers) {
  ExpectLayout("c", "typedef struct { char a; union { char b[5]; int c; }; } T;",
               "12/4: a@0+1 hole@1+3 @4+8 >b@4+5 >c@4+4 >padding@9+3");
}

TEST(LayoutTest, WorksOutAlignment) {
  ExpectLayout("c", "typedef struct __attribute__((packed)) { char a; int b; char c[3]; } T;",
               "8/1: a@0+1 b@1+4 c@5+3");
  ExpectLayout("c", "typedef struct { _Alignas(32) char a; } T;", "32/32: a@0+1 padding@1+31");
  ExpectLayout("c", "typedef struct { _Complex float a; } T;", "8/4: a@0+8");
  ExpectLayout("c",
               "struct __attribute__((packed)) p { int a; }; typedef struct { char a; struct p b; "
               "long c; } T;",
               "16/8: a@0+1 b@1+4 hole@5+3 c@8+8");
}

TEST(LayoutTest, LetsAClassUseTheRoomThatItsBasesLeave) {
  ExpectLayout("c++", "struct E {}; struct B { B() {} long a; char b; }; struct T : B { char c; };",
               "16/8: base@0+16 >a@0+8 >b@8+1 c@9+1 padding@10+6");
  ExpectLayout("c++", "struct E {}; struct T : E { int a; };", "4/4: base@0+1 a@0+4");
}

TEST(LayoutHashTest, IsTheSameForTheSameLayoutInAnotherBuild) {
  EXPECT_EQ(CompiledType("gcc -x c", R"(struct peer { int x; };
                typedef struct s { unsigned long n; struct { short p, q; } in[2]; struct peer* peer; } T;)")
                .Hash(),
            CompiledType("clang-19 -O2 -x c", R"(struct peer; typedef unsigned long u64; int other;
                typedef struct s { const u64 n; struct { short p, q; } in[2]; struct peer* peer; } T;)")
                .Hash());
}

TEST(LayoutHashTest, ChangesWithAnyNestedMember) {
  const auto hash = [](std::string_view inner) {
    return CompiledType("gcc -x c",
                        fmt::format("typedef struct {{ struct {{ {} }} in[2]; }} T;", inner))
        .Hash();
  };
  const uint64_t original = hash("int p; char q; char r : 2;");
  for (const char* changed : {"char q; char r : 2; int p;", "int p; char z; char r : 2;",
                              "int p; char q; char r : 3;", "float p; char q; char r : 2;"}) {
    EXPECT_NE(hash(changed), original) << changed;
  }
}

}  // namespace
}  // namespace typesight
