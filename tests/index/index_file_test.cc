#include "core/index/index_file.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>

#include "tests/support/workbench.h"

namespace typesight {
namespace {

class IndexFileTest : public testing::Test {
 protected:
  absl::Status Write() {
    IndexFileWriter writer(bench_ / "index", 7, tables_.size());
    for (const Bytes table : tables_) writer.Append(table);
    return writer.Commit();
  }

  bool IsRefused(std::string_view contents) {
    bench_.Write("other", contents);
    return absl::IsDataLoss(IndexFile::Open(bench_ / "other", 7).status());
  }

  Workbench bench_;
  const std::vector<uint8_t> small_ = {1, 2, 3};
  const std::vector<uint8_t> large_ = std::vector<uint8_t>(100, 9);
  std::vector<Bytes> tables_ = {small_, {}, large_, {}};
};

TEST_F(IndexFileTest, GivesTheTablesBackAligned) {
  ASSERT_TRUE(Write().ok());
  const IndexFile file = IndexFile::Open(bench_ / "index", 7).value();
  ASSERT_EQ(file.table_count(), tables_.size());
  EXPECT_EQ(file.size(), std::filesystem::file_size(bench_ / "index"));
  for (size_t position = 0; position < tables_.size(); ++position) {
    EXPECT_EQ(AsText(file.table(position)), AsText(tables_[position]));
    EXPECT_EQ(reinterpret_cast<uintptr_t>(file.table(position).data()) % 64, 0);
  }
}

TEST_F(IndexFileTest, RefusesEveryFlippedBitAndEveryOtherLength) {
  ASSERT_TRUE(Write().ok());
  const std::string intact = bench_.Read("index");
  EXPECT_FALSE(IsRefused(intact));
  EXPECT_TRUE(IsRefused(intact + '\0'));
  for (size_t at = 0; at < intact.size(); ++at) {
    std::string damaged = intact;
    damaged[at] ^= 1 << (at % 8);
    EXPECT_TRUE(IsRefused(damaged)) << at;
    EXPECT_TRUE(IsRefused(intact.substr(0, at))) << at;
  }
}

TEST_F(IndexFileTest, FindsDamageDeepInALargeTable) {
  const std::vector<uint8_t> huge(20 << 20, 5);
  tables_.emplace_back(huge);
  ASSERT_TRUE(Write().ok());
  std::string contents = bench_.Read("index");
  EXPECT_FALSE(IsRefused(contents));
  contents[17 << 20] = 6;
  EXPECT_TRUE(IsRefused(contents));
}

TEST_F(IndexFileTest, TellsAnotherVersionFromAMissingFile) {
  EXPECT_TRUE(absl::IsNotFound(IndexFile::Open(bench_ / "index", 7).status()));
  ASSERT_TRUE(Write().ok());
  EXPECT_TRUE(absl::IsDataLoss(IndexFile::Open(bench_ / "index", 8).status()));
}

TEST_F(IndexFileTest, AFailedWriteLeavesNothing) {
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight = {100, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const absl::Status status = Write();
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_FALSE(status.ok());
  EXPECT_TRUE(std::filesystem::is_empty(bench_.root()));
}

}  // namespace
}  // namespace typesight
