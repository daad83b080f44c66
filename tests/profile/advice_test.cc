#include "core/profile/advice/advice.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <numeric>
#include <random>

#include "core/profile/advice/reorder.h"
#include "tests/support/workbench.h"

namespace typesight {
namespace {

using testing::ElementsAre;

class AdviceTest : public testing::Test {
 protected:
  AdviceTest() {
    layout_.mutable_type()->set_name("struct s");
    layout_.set_alignment(8);
  }

  // Appends a member right after the others.
  v1::TypeLayout::Field& Member(const std::string& name, uint64_t size, uint32_t alignment = 8) {
    v1::TypeLayout::Field& field = *layout_.add_fields();
    field.set_role(v1::TypeLayout::ROLE_MEMBER);
    field.set_name(name);
    field.set_offset(layout_.type().size());
    field.set_size(size);
    field.set_alignment(alignment);
    layout_.mutable_type()->set_size(field.offset() + size);
    return field;
  }

  const v1::Answer* Access(const std::string& member, v1::Access access = v1::ACCESS_LOAD) {
    v1::Answer& answer = answers_.emplace_back();
    *answer.mutable_type() = layout_.type();
    answer.set_kind(v1::MEMORY_KIND_DATA);
    answer.set_member(member);
    answer.set_offset(
        std::ranges::find(layout_.fields(), member, &v1::TypeLayout::Field::name)->offset());
    answer.set_width(4);
    answer.set_access(access);
    return &answer;
  }

  void Touch(std::string_view function, const v1::Answer* answer, uint64_t weight = 100) {
    uses_.push_back({.answer = answer, .cost = {1, weight}, .function = function});
  }

  Advice Advised(const std::vector<FalseSharing>& sharing = {}) const {
    std::vector<const Use*> uses;
    uses.reserve(uses_.size());
    for (const Use& use : uses_) uses.push_back(&use);
    return Advise(layout_, uses, sharing, 64);
  }

  static std::string Order(const v1::TypeLayout& layout) {
    std::string text;
    for (const auto& field : layout.fields()) {
      if (!field.name().empty()) text += fmt::format("{}@{} ", field.name(), field.offset());
    }
    return text + fmt::format("size {}", layout.type().size());
  }

  v1::TypeLayout layout_;
  std::deque<v1::Answer> answers_;
  std::vector<Use> uses_;
};

TEST_F(AdviceTest, BringsEachFunctionsMembersTogether) {
  for (const auto& [name, size] :
       {std::pair("a", 8), {"x", 56}, {"p", 8}, {"y", 56}, {"b", 8}, {"z", 56}, {"q", 8}}) {
    Member(name, size);
  }
  Touch("hot", Access("a"), 300);
  Touch("hot", Access("b"), 300);
  Touch("warm", Access("p"));
  Touch("warm", Access("q"));
  const Advice advice = Advised();
  ASSERT_EQ(advice.together.size(), 2);
  EXPECT_EQ(advice.together[0].function, "hot");
  EXPECT_THAT(advice.together[0].members, ElementsAre("a", "b"));
  EXPECT_EQ(Order(advice.proposal.value().layout), "a@0 b@8 p@16 q@24 x@32 y@88 z@144 size 200");
  EXPECT_EQ(advice.proposal->lines_before, 2);
  EXPECT_EQ(advice.proposal->lines_after, 1);
}

TEST_F(AdviceTest, LeavesAGoodLayoutAlone) {
  for (const auto& [name, size] : {std::pair("x", 64), {"a", 8}, {"b", 8}}) Member(name, size);
  Touch("f", Access("a"));
  Touch("f", Access("b", v1::ACCESS_BOTH));
  const Advice advice = Advised();
  EXPECT_FALSE(advice.proposal);
  ASSERT_EQ(advice.mixed.size(), 1);
  EXPECT_EQ(advice.mixed[0].line, 1);
  EXPECT_THAT(advice.mixed[0].written, ElementsAre("b"));
  EXPECT_THAT(advice.mixed[0].read_mostly, ElementsAre("a"));
}

TEST_F(AdviceTest, KeepsBasesFirstAndATrailingArrayLast) {
  Member("base", 16).set_role(v1::TypeLayout::ROLE_BASE);
  for (const auto& [name, size] : {std::pair("x", 64), {"a", 8}, {"y", 64}, {"b", 8}}) {
    Member(name, size);
  }
  v1::TypeLayout::Field& tail = Member("tail", 4, 4);
  tail.set_is_array(true);
  tail.set_array_length(1);
  Member("", 4).set_role(v1::TypeLayout::ROLE_PADDING);
  for (const char* member : {"a", "b", "tail"}) Touch("f", Access(member));
  Touch("f", Access("base"));
  EXPECT_EQ(Order(Advised().proposal.value().layout),
            "base@0 a@16 b@24 x@32 y@96 tail@160 size 168");
}

TEST_F(AdviceTest, PartsMembersThatThreadsShareFalsely) {
  for (const char* name : {"count", "limit", "other"}) Member(name, 8);
  const v1::Answer* count = Access("count", v1::ACCESS_BOTH);
  const v1::Answer* limit = Access("limit");
  Touch("writer", count);
  Touch("reader", limit);
  const DataUse writer{.answer = count, .address = 0x1000, .tid = 1, .cpu = 0, .count = {5, 0}};
  const DataUse reader{.answer = limit, .address = 0x1008, .tid = 2, .cpu = 1, .count = {4, 3}};
  const auto sharing_with = [&](auto change) {
    DataUse other = reader;
    change(other);
    return FindFalseSharing(std::vector{writer, other}, 64);
  };

  const std::vector<FalseSharing> sharing = sharing_with([](DataUse&) {});
  ASSERT_EQ(sharing.size(), 1);
  EXPECT_EQ(sharing[0].written, count);
  EXPECT_TRUE(sharing[0].is_one_object);
  EXPECT_EQ(sharing[0].count.contended, 3);
  EXPECT_EQ(Order(Advised(sharing).proposal.value().layout), "limit@0 other@8 count@64 size 128");

  EXPECT_FALSE(sharing_with([](DataUse& use) { use.address = 0x1020; }).at(0).is_one_object);
  EXPECT_TRUE(sharing_with([](DataUse& use) { use.tid = 1; }).empty());
  EXPECT_TRUE(sharing_with([](DataUse& use) { use.cpu = 0; }).empty());
  EXPECT_TRUE(sharing_with([](DataUse& use) { use.address = 0x1040; }).empty());
  EXPECT_TRUE(sharing_with([](DataUse& use) { use.address = 0x1000; }).empty());
  EXPECT_TRUE(sharing_with([](DataUse& use) { use.address_space = 1; }).empty());
}

// Declares a struct with the layout's order, and has the compiler check its offsets and size.
std::string CheckedDeclaration(const v1::TypeLayout& layout, int number) {
  std::string members;
  std::string checks;
  for (const auto& field : layout.fields()) {
    if (field.name().empty()) continue;
    if (field.bit_size() != 0) {
      members += fmt::format("{} {} : {};\n", field.type(), field.name(), field.bit_size());
      continue;
    }
    members +=
        fmt::format("{} {}[{}];\n", field.type(), field.name(), field.size() / field.alignment());
    checks += fmt::format("_Static_assert(__builtin_offsetof(struct s{}, {}) == {}, \"\");\n",
                          number, field.name(), field.offset());
  }
  return fmt::format(
      "struct s{0} {{\n{1}}};\n{2}_Static_assert(sizeof(struct s{0}) == {3}, \"\");\n", number,
      members, checks, layout.type().size());
}

TEST_F(AdviceTest, TheCompilerAgreesWithRandomArrangements) {
  constexpr const char* kTypes[] = {"char", "short", "int", "long"};
  std::mt19937 random(7);
  std::string source;
  for (int number = 0; number < 200; ++number) {
    layout_.Clear();
    for (int n = 0; n < 12; ++n) {
      const uint32_t type = random() % 4;
      const bool is_bits = random() % 3 == 0;
      v1::TypeLayout::Field& field =
          Member(fmt::format("m{}", n), is_bits ? 0 : (1 + random() % 3) << type, 1 << type);
      field.set_type(kTypes[type]);
      if (is_bits) field.set_bit_size(1 + random() % (8 << type));
      layout_.set_alignment(std::max(layout_.alignment(), field.alignment()));
    }
    const std::vector<FieldBlock> blocks = BlocksOf(layout_);
    std::vector<int> order(blocks.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    const v1::TypeLayout arranged = Arrange(layout_, blocks, order, {}, 64).layout;
    EXPECT_EQ(std::ranges::count(arranged.fields(), v1::TypeLayout::ROLE_MEMBER,
                                 &v1::TypeLayout::Field::role),
              12);
    source += CheckedDeclaration(arranged, number);
  }
  const Workbench bench;
  bench.Write("layouts.c", source);
  bench.Run("gcc -fsyntax-only layouts.c");
}

}  // namespace
}  // namespace typesight
