#include "client/client.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/render/csv.h"
#include "client/render/json.h"
#include "client/render/table.h"

namespace typesight {
namespace {

using testing::ElementsAre;

// Answers each address with itself as the offset, after the trouble that a test asks for.
class FakeDaemon : public Transport {
 public:
  absl::Status Send(const v1::PrefetchRequest&, v1::PrefetchResponse& out) override {
    is_pending = false;
    out.mutable_status()->set_state(v1::BINARY_STATE_READY);
    return absl::OkStatus();
  }

  absl::Status Send(const v1::ResolveRequest& in, v1::ResolveResponse& out) override {
    if (outages-- > 0) return absl::UnavailableError("restarting");
    calls.push_back(in.groups(0).build_id() + std::to_string(in.groups(0).addresses_size()));
    v1::ResolveResponse::Group& group = *out.add_groups();
    group.mutable_status()->set_state(is_pending ? v1::BINARY_STATE_PENDING
                                                 : v1::BINARY_STATE_READY);
    v1::AnswerTable& table = *out.mutable_answers();
    table.add_strings();
    table.add_types();
    table.add_lists();
    for (const uint64_t address : in.groups(0).addresses()) {
      group.add_rows(table.offset_size() + row_error);
      table.add_offset(address);
      table.add_outcome(is_pending ? v1::OUTCOME_PENDING : v1::OUTCOME_OK);
      for (auto* column :
           {table.mutable_kind(), table.mutable_evidence(), table.mutable_access()}) {
        column->Add(0);
      }
      for (auto* column :
           {table.mutable_width(), table.mutable_type(), table.mutable_member(),
            table.mutable_member_type(), table.mutable_variable(), table.mutable_members(),
            table.mutable_alternatives(), table.mutable_candidates()}) {
        column->Add(0);
      }
    }
    return absl::OkStatus();
  }

#define TYPESIGHT_UNUSED_CALL(Name)                                           \
  absl::Status Send(const v1::Name##Request&, v1::Name##Response&) override { \
    return absl::UnimplementedError(#Name);                                   \
  }
  TYPESIGHT_UNUSED_CALL(Aggregate)
  TYPESIGHT_UNUSED_CALL(AnnotateFunction)
  TYPESIGHT_UNUSED_CALL(AnnotateProfile)
  TYPESIGHT_UNUSED_CALL(Explain)
  TYPESIGHT_UNUSED_CALL(FindSymbols)
  TYPESIGHT_UNUSED_CALL(GetStats)
  TYPESIGHT_UNUSED_CALL(GetType)
  TYPESIGHT_UNUSED_CALL(ListVariables)
  TYPESIGHT_UNUSED_CALL(Symbolize)

  int outages = 0;
  int row_error = 0;
  bool is_pending = false;
  std::vector<std::string> calls;
};

class ClientTest : public testing::Test {
 protected:
  FakeDaemon* daemon_ = new FakeDaemon;
  Client client_{std::unique_ptr<Transport>(daemon_), {.batch_size = 2}};
  const std::vector<Sample> samples_ = {{"a", 1}, {"b", 2}, {"a", 3}, {"a", 4}};
};

TEST_F(ClientTest, GroupsByBinarySplitsBatchesAndKeepsTheOrder) {
  const Resolution resolution = client_.Resolve(samples_).value();
  for (size_t n = 0; n < samples_.size(); ++n) {
    EXPECT_EQ(resolution[n].offset(), samples_[n].address);
  }
  EXPECT_THAT(daemon_->calls, testing::UnorderedElementsAre("a2", "a1", "b1"));
}

TEST_F(ClientTest, OutlastsAnOutageAndAPendingBinary) {
  daemon_->outages = 2;
  daemon_->is_pending = true;
  EXPECT_EQ(client_.Resolve(std::span(samples_).first(1)).value()[0].outcome(), v1::OUTCOME_OK);
  EXPECT_THAT(daemon_->calls, ElementsAre("a1", "a1"));
}

TEST_F(ClientTest, RefusesAReplyThatPointsOutsideItsTable) {
  daemon_->row_error = 1;
  EXPECT_TRUE(absl::IsInternal(client_.Resolve(samples_).status()));
}

TEST(Render, TextFromABinaryStaysText) {
  EXPECT_EQ(Printable("é\x1b[2J\xc2\x9b\n"), R"(é\x1b[2J\x9b\x0a)");
  EXPECT_EQ(JsonObject().Add("name", "\"\xff\n").Line(), "{\"name\":\"\\\"\xef\xbf\xbd\\n\"}\n");
  EXPECT_EQ(CsvLine({"=cmd()", " @x", "pair<a, \"b\">", "-0.5", "-1+1"}),
            "'=cmd(),' @x,\"pair<a, \"\"b\"\">\",-0.5,'-1+1\n");
}

TEST(Render, ATableAlignsByCharactersAndIgnoresAHugeCell) {
  TextTable table("lr");
  table.Add({"größe", "1"});
  table.Add({"a", "22"});
  table.Add({std::string(99, 'x'), "3"});
  EXPECT_EQ(table.Render(Painter()), "größe   1\na      22\n" + std::string(99, 'x') + "   3\n");
}

}  // namespace
}  // namespace typesight
