#include "server/service/catalog/catalog.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <future>

namespace typesight {
namespace {

// Leaves each load for the test to finish.
class HeldLoader final : public Loader {
 public:
  void Start(std::shared_ptr<Load> load) override {
    load->TakeLong(nullptr);
    const std::lock_guard lock(mutex_);
    loads_.push_back(std::move(load));
  }

  // Null if none has started.
  std::shared_ptr<Load> Take() {
    const std::lock_guard lock(mutex_);
    if (loads_.empty()) return nullptr;
    std::shared_ptr<Load> load = loads_.front();
    loads_.pop_front();
    return load;
  }

 private:
  std::mutex mutex_;
  std::deque<std::shared_ptr<Load>> loads_;
};

class CatalogTest : public testing::Test {
 protected:
  void Open(CatalogOptions options = {}) {
    auto loader = std::make_unique<HeldLoader>();
    loader_ = loader.get();
    catalog_.emplace(std::move(loader), std::move(options));
  }

  v1::BinaryStatus Ask(std::string_view name, absl::Duration wait = {}, const Call& call = {}) {
    const BuildId id = BuildId::FromBytes(name);
    return catalog_->Find({&id, 1}, wait, call).front().status;
  }

  std::future<v1::BinaryStatus> AskPatiently(std::string_view name, const Call& call = {}) {
    return std::async(std::launch::async,
                      [=, this] { return Ask(name, absl::InfiniteDuration(), call); });
  }

  // The hints after five loads in a row have failed.
  std::vector<uint32_t> PausesAfter(const absl::Status& failure) {
    std::vector<uint32_t> pauses;
    while (pauses.size() < 5) {
      if (Ask("a").state() != v1::BINARY_STATE_PENDING) continue;
      const std::shared_ptr<Load> load = loader_->Take();
      load->Finish(failure);
      pauses.push_back(catalog_->Peek(load->id)->status.retry_after_ms());
    }
    return pauses;
  }

  HeldLoader* loader_ = nullptr;
  std::optional<Catalog> catalog_;
};

TEST_F(CatalogTest, OneLoadServesEveryCaller) {
  Open();
  EXPECT_EQ(Ask("a").state(), v1::BINARY_STATE_PENDING);
  const std::shared_ptr<Load> load = loader_->Take();
  load->Report("reading", 0.5);
  EXPECT_EQ(Ask("a").phase(), "reading");
  auto first = AskPatiently("a");
  auto second = AskPatiently("a");
  load->Finish(absl::InvalidArgumentError("bad \xff"));
  EXPECT_EQ(first.get().state(), v1::BINARY_STATE_MALFORMED);
  EXPECT_EQ(second.get().message(), "bad \\xff");
  EXPECT_EQ(loader_->Take(), nullptr);
}

TEST_F(CatalogTest, ALoadThatWasOvertakenIsMadeAnew) {
  Open();
  Ask("a");
  const std::shared_ptr<Load> overtaken = loader_->Take();
  auto waiting = AskPatiently("a");
  catalog_->Invalidate(overtaken->id);
  EXPECT_TRUE(overtaken->stop.stop_requested());
  overtaken->Finish(absl::NotFoundError("before the upload"));
  loader_->Take()->Finish(absl::DataLossError("after the upload"));
  EXPECT_EQ(waiting.get().message(), "after the upload");
}

TEST_F(CatalogTest, ASourceThatKeepsFailingIsAskedEverMoreRarely) {
  Open({.retry = absl::Milliseconds(1), .max_retry = absl::Milliseconds(6)});
  EXPECT_THAT(PausesAfter(absl::UnavailableError("down")), testing::ElementsAre(1, 2, 4, 6, 6));
}

TEST_F(CatalogTest, ABinaryThatStaysMissingIsLookedForEverMoreRarely) {
  Open({.recheck = absl::Milliseconds(1), .max_miss_factor = 4});
  EXPECT_THAT(PausesAfter(absl::NotFoundError("no")), testing::ElementsAre(1, 2, 4, 4, 4));
}

TEST_F(CatalogTest, WaitingEndsWithTheCallAndTheLoadGoesOn) {
  Open();
  const Call cancelled = {.cancelled = [] { return true; }};
  const Call hurried = {.deadline = absl::Now() + absl::Milliseconds(10)};
  EXPECT_EQ(AskPatiently("a", cancelled).get().state(), v1::BINARY_STATE_PENDING);
  EXPECT_EQ(AskPatiently("a", hurried).get().state(), v1::BINARY_STATE_PENDING);
  auto draining = AskPatiently("a");
  catalog_->StopWaiting();
  EXPECT_EQ(draining.get().state(), v1::BINARY_STATE_PENDING);
  EXPECT_FALSE(loader_->Take()->stop.stop_requested());
}

TEST_F(CatalogTest, UnknownIdsCannotFillIt) {
  Open({.entries = 2});
  Ask("a");
  Ask("b");
  EXPECT_THAT(Ask("c").message(), testing::HasSubstr("too many"));
  while (const auto load = loader_->Take()) load->Finish(absl::NotFoundError("no"));
  Ask("a");
  Ask("c");
  loader_->Take()->Finish(absl::NotFoundError("no"));
  EXPECT_TRUE(catalog_->Peek(BuildId::FromBytes("a")));
  EXPECT_FALSE(catalog_->Peek(BuildId::FromBytes("b")));
}

}  // namespace
}  // namespace typesight
