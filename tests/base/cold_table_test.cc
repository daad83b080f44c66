#include "core/base/cold_table.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "core/base/string_table.h"

namespace typesight {
namespace {

constexpr size_t kBlockSize = CompressedBytes::kBlockSize;

class ColdTableTest : public testing::Test {
 protected:
  // The table as an index gives it back.
  template <typename Record>
  ColdTable<Record> Stored(std::span<const Record> records) {
    stored_ = CompressedBytes::Compress(AsBytes(records));
    return ColdTable<Record>(CompressedBytes::Open(stored_).value());
  }

  std::vector<uint8_t> stored_;
  std::mt19937 random_{1};
};

TEST_F(ColdTableTest, GivesEverySliceBackWhateverBlocksItSpans) {
  for (const size_t size : {size_t{0}, size_t{1}, kBlockSize / 4, kBlockSize + 1}) {
    std::vector<uint32_t> numbers(size);
    std::ranges::generate(numbers, [&] { return random_() % 1000; });
    for (int trial = 0; trial < 10; ++trial) {
      const size_t first = random_() % (size + 1);
      const size_t count = random_() % (size - first + 1);
      const ColdTable<uint32_t> table = Stored<uint32_t>(numbers);
      ASSERT_EQ(table.size(), size);
      EXPECT_TRUE(
          std::ranges::equal(table.Slice(first, count), std::span(numbers).subspan(first, count)));
    }
  }
}

TEST_F(ColdTableTest, IsSearchedWithoutBeingReadWhole) {
  std::vector<uint64_t> numbers(kBlockSize);
  std::iota(numbers.begin(), numbers.end(), 1);
  const ColdTable<uint64_t> table = Stored<uint64_t>(numbers);
  std::fill(stored_.end() - 100, stored_.end(), 0);  // The last block no longer inflates.
  EXPECT_EQ(*LastAtOrBefore(table.lazily(), 5U, std::identity()), 5);
  EXPECT_ANY_THROW(table[kBlockSize - 1]);
}

TEST_F(ColdTableTest, ReadsStringsThatCrossBlocks) {
  StringTableBuilder builder;
  std::vector<std::pair<StringId, std::string>> strings;
  for (const size_t size : {size_t{255}, size_t{256}, 2 * kBlockSize, size_t{3}}) {
    const std::string text(size, 'a');
    strings.emplace_back(builder.Intern(text), text);
  }
  const StringTable built = std::move(builder).Finish();
  for (const auto& [id, text] : strings)
    EXPECT_EQ(ColdStringTable{Stored<char>(built.text)}[id], text);
}

TEST_F(ColdTableTest, RefusesBlocksThatAreCutShort) {
  const std::vector<uint8_t> bytes(3 * kBlockSize, 7);
  Stored<uint8_t>(bytes);

  for (size_t size = 0; size < stored_.size(); ++size) {
    EXPECT_TRUE(absl::IsDataLoss(CompressedBytes::Open(std::span(stored_).first(size)).status()));
  }
}

}  // namespace
}  // namespace typesight
