#include "core/types/member_path.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "core/types/type_collector.h"
#include "core/types/type_name.h"

namespace typesight {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class TypeGraphTest : public testing::Test {
 protected:
  struct Field {
    std::string name;
    TypeId type;
    uint64_t offset;
  };

  TypeId Integer(uint64_t size) {
    return types_.Add(Type{.size = size, .kind = TypeKind::kInteger}, fmt::format("i{}", size * 8));
  }
  TypeId Array(TypeId element, uint64_t length) {
    return types_.Add(Type{.size = length, .target = element, .kind = TypeKind::kArray}, "");
  }
  TypeId Pointer(TypeId target) {
    return types_.Add(Type{.size = 8, .target = target, .kind = TypeKind::kPointer}, "");
  }
  TypeId Declared(std::string_view name) {
    return types_.Add(Type{.kind = TypeKind::kDeclaration}, name);
  }

  TypeId Record(std::string_view name, uint64_t size, const std::vector<Field>& fields,
                TypeKind kind = TypeKind::kStruct) {
    std::vector<Member> members;
    members.reserve(fields.size());
    for (const Field& field : fields) {
      members.push_back({field.offset, types_.Intern(field.name), field.type});
    }
    return types_.Add(Type{.size = size, .kind = kind}, name, members);
  }

  void Finish() { graph_ = std::move(types_).Finish(); }

  std::vector<std::string> PathsAt(TypeId root, int64_t offset, Strides strides = {}) const {
    std::vector<std::string> texts;
    for (const MemberPath& path : MembersAt(graph_, {root, 1, offset, strides})) {
      texts.push_back(fmt::format("{}@{}", path.Text(graph_), path.offset));
    }
    return texts;
  }

  TypeCollector types_;
  TypeGraph graph_;
};

TEST_F(TypeGraphTest, OffsetsFoldOntoElementsAndUnknownIndexesCountAsZero) {
  const TypeId cell = Record("cell", 16, {{"id", Integer(4), 0}, {"weight", Integer(8), 8}});
  const TypeId sheet =
      Record("sheet", 200, {{"count", Integer(8), 0}, {"cells", Array(Array(cell, 4), 3), 8}});
  Finish();
  EXPECT_THAT(PathsAt(sheet, 8 + 64 + 32 + 8), ElementsAre("cells[1][2].weight@112"));
  EXPECT_THAT(PathsAt(sheet, 8 + 64 + 8, Strides::Of(16)), ElementsAre("cells[1][].weight@80"));
  EXPECT_THAT(PathsAt(sheet, 16, Strides::Of(64).With(16)), ElementsAre("cells[][].weight@16"));
  EXPECT_THAT(PathsAt(sheet, -8, Strides::Of(16)), ElementsAre("cells[0][].id@8"));  // [i - 1]
  EXPECT_THAT(PathsAt(sheet, 12), IsEmpty());                                        // A hole.
  EXPECT_THAT(PathsAt(sheet, 200), IsEmpty());
}

TEST_F(TypeGraphTest, ThreeUnknownIndexesAreKeptApartInAnyOrder) {
  const TypeId cube = Record("cube", 384, {{"cells", Array(Array(Array(Integer(4), 4), 8), 3), 0}});
  Finish();
  std::array strides = {4, 16, 128};
  do {
    EXPECT_THAT(PathsAt(cube, 0, Strides::Of(strides[0]).With(strides[1]).With(strides[2])),
                ElementsAre("cells[][][]@0"));
  } while (std::ranges::next_permutation(strides).found);
}

TEST_F(TypeGraphTest, OnlyATrailingArrayExtendsAndEmptyElementsAreNoDivisor) {
  const TypeId nothing = Record("nothing", 0, {});
  const TypeId open = Record("open", 8,
                             {{"marker", Array(Integer(8), 0), 0},
                              {"size", Integer(8), 0},
                              {"items", Array(Integer(2), 0), 8}});
  const TypeId hollow =
      Record("hollow", 8, {{"size", Integer(8), 0}, {"items", Array(nothing, 0), 8}});
  Finish();
  EXPECT_THAT(PathsAt(open, 0), ElementsAre("size@0"));
  EXPECT_THAT(PathsAt(open, 108), ElementsAre("items[50]@108"));
  EXPECT_THAT(PathsAt(hollow, 8), IsEmpty());
}

TEST_F(TypeGraphTest, AWideAccessStaysInItsUnionArm) {
  const TypeId halves = Record("halves", 8, {{"low", Integer(4), 0}, {"high", Integer(4), 4}});
  const TypeId either = Record(
      "either", 8, {{"bytes", Array(Integer(1), 8), 0}, {"parts", halves, 0}}, TypeKind::kUnion);
  Finish();
  const std::vector<MemberPath> arms = MembersAt(graph_, {either, 8});
  ASSERT_EQ(arms.size(), 2);
  EXPECT_THAT(MembersCovered(graph_, arms[1], 8),
              ElementsAre(testing::FieldsAre("parts.low", testing::_, 0, 4),
                          testing::FieldsAre("parts.high", testing::_, 4, 4)));
}

TEST_F(TypeGraphTest, ADeclarationIsCompletedOnlyByTheOneDefinition) {
  const TypeId one = Declared("one");
  const TypeId two = Declared("two");
  const TypeId defined = Record("one", 4, {{"a", Integer(4), 0}});
  EXPECT_EQ(Record("one", 4, {{"a", Integer(4), 0}}), defined);
  EXPECT_NE(Record("two", 8, {{"a", Pointer(one), 0}}), Record("two", 8, {{"a", Pointer(two), 0}}));
  Finish();
  EXPECT_EQ(graph_.Canonical(one), defined);
  EXPECT_EQ(graph_.Canonical(two), two);
  EXPECT_EQ(graph_.Named("two").size(), 2);
}

TEST_F(TypeGraphTest, ATypeThatContainsItselfIsCutOff) {
  const TypeId loop = Record("loop", 16, {{"tag", Integer(8), 0}, {"again", Declared("loop"), 8}});
  Finish();
  EXPECT_THAT(PathsAt(loop, 0), ElementsAre("tag@0"));
  EXPECT_THAT(PathsAt(loop, 8), IsEmpty());
}

TEST_F(TypeGraphTest, NamesAreSpelledAsInC) {
  const TypeId constant =
      types_.Add(Type{.target = Integer(1), .kind = TypeKind::kQualifier}, "const");
  const std::vector<Member> parameters = {{.type = Pointer(constant)},
                                          {.type = Pointer(TypeId::kVoid)}};
  const TypeId callbacks = Array(
      Pointer(types_.Add(Type{.target = Integer(4), .kind = TypeKind::kFunction}, "", parameters)),
      3);
  const TypeId row = Pointer(Array(Integer(2), 5));
  Finish();
  EXPECT_EQ(TypeName(graph_, callbacks), "i32 (*[3])(const i8 *, void *)");
  EXPECT_EQ(TypeName(graph_, row), "i16 (*)[5]");
}

TEST_F(TypeGraphTest, EveryByteOfRandomNestedStructsFindsTheScalarThatWasPutThere) {
  struct Made {
    TypeId type;
    std::vector<std::string> path_of_byte;
  };
  std::mt19937 random(1);
  std::vector<Made> made;
  for (const uint64_t size : {1, 2, 4, 8}) {
    made.push_back({Integer(size), std::vector<std::string>(size)});
  }
  while (made.size() < 40) {
    std::vector<Field> fields;
    std::vector<std::string> paths;
    for (int count = 0; count < 3; ++count) {
      const Made& part = made[random() % made.size()];
      const uint64_t length = 1 + random() % 3;
      const std::string name = fmt::format("m{}", count);
      fields.push_back({name, length == 1 ? part.type : Array(part.type, length), paths.size()});
      for (uint64_t index = 0; index < length; ++index) {
        for (const std::string& rest : part.path_of_byte) {
          paths.push_back(fmt::format("{}{}{}{}", name,
                                      length == 1 ? "" : fmt::format("[{}]", index),
                                      rest.empty() ? "" : ".", rest));
        }
      }
    }
    if (paths.size() < 600) {
      made.push_back({Record(fmt::format("s{}", made.size()), paths.size(), fields), paths});
    }
  }
  Finish();
  for (const auto& [type, paths] : made) {
    for (size_t offset = 0; offset < paths.size(); ++offset) {
      ASSERT_THAT(PathsAt(type, offset), ElementsAre(fmt::format("{}@{}", paths[offset], offset)));
    }
  }
}

}  // namespace
}  // namespace typesight
