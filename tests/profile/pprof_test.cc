#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/profile/formats/gzip.h"
#include "core/profile/formats/pprof_file.h"
#include "server/service/queries/pprof_annotator.h"
#include "tests/profile/sites.h"

namespace typesight {
namespace {

// A field that typesight does not know: duration_nanos, of 42.
constexpr std::string_view kUnknownField = "\x50\x2a";

// One sample at 0x5010, called from 0x5020, which has frames already.
std::string SmallPprof() {
  pprof::Profile profile;
  for (const char* text : {"", "samples", "cpu", "/app", "AB12", "pid", "main"}) {
    profile.add_string_table(text);
  }
  profile.add_sample_type()->set_type(1);
  profile.add_sample_type()->set_type(2);
  pprof::Mapping& mapping = *profile.add_mapping();
  mapping.set_id(9);
  mapping.set_memory_start(0x5000);
  mapping.set_memory_limit(0x6000);
  mapping.set_file_offset(0x1000);
  mapping.set_filename(3);
  mapping.set_build_id(4);
  pprof::Sample& sample = *profile.add_sample();
  for (const int id : {1, 2}) {
    pprof::Location& location = *profile.add_location();
    location.set_id(id);
    location.set_mapping_id(9);
    location.set_address(0x5000 + 0x10 * id);
    sample.add_location_id(id);
    sample.add_value(100 * id);
  }
  profile.mutable_location(1)->add_line()->set_function_id(1);
  profile.add_function()->set_id(1);
  sample.add_label()->set_key(5);
  sample.mutable_label(0)->set_num(77);
  return profile.SerializeAsString().append(kUnknownField);
}

// Answers 0x1010 with a member and one frame.
absl::Status ResolveOneLeaf(const v1::ResolveRequest& request, v1::ResolveResponse& reply) {
  for (const v1::AddressGroup& group : request.groups()) {
    v1::ResolveResponse::Group& rows = *reply.add_groups();
    for (const uint64_t address : group.addresses()) {
      EXPECT_EQ(address, 0x1010);
      EXPECT_TRUE(group.form().has_file_offsets());
      EXPECT_EQ(group.form().meaning() == v1::SAMPLE_MEANING_SKIDDED, reply.groups_size() == 1);
      rows.add_rows(0);
      rows.add_frame_rows(0);
    }
  }
  v1::AnswerTable& answers = *reply.mutable_answers();
  answers.add_types()->set_name("struct node");
  answers.add_strings("key");
  answers.add_kind(v1::MEMORY_KIND_DATA);
  answers.add_type(0);
  answers.add_member(0);
  v1::FrameTable& frames = *reply.mutable_frames();
  frames.add_functions("_Z4walkv");
  frames.add_demangled("walk()");
  frames.add_files("walk.cc");
  frames.add_depth(1);
  frames.add_function(0);
  frames.add_file(0);
  frames.add_line(12);
  frames.add_column(3);
  return absl::OkStatus();
}

std::string Annotated(const std::string& bytes) {
  v1::AnnotateProfileRequest request;
  request.set_profile(bytes);
  v1::AnnotateProfileResponse response;
  const auto no_index = [](const BuildId&) -> const LoadedIndex* { return nullptr; };
  EXPECT_EQ(AnnotatePprof(request, ResolveOneLeaf, no_index, response), absl::OkStatus());
  EXPECT_EQ(response.labelled_samples(), 1);
  return response.profile();
}

TEST(Pprof, ChargesTheLeafUnderEachTypeOfValue) {
  for (const std::string& bytes : {SmallPprof(), Gzip(SmallPprof())}) {
    const Profile profile = ReadBytes(bytes).value();
    EXPECT_EQ(WeightsOf(profile, 0), (Weights{{"/app+1010", 100}}));
    EXPECT_EQ(WeightsOf(profile, 1), (Weights{{"/app+1010", 200}}));
    EXPECT_FALSE(profile.events[0].is_default);
    EXPECT_TRUE(profile.events[1].is_default);
    EXPECT_EQ(profile.modules[1].id, BuildId::FromHex("ab12"));
  }
  EXPECT_EQ(ReadBytes(SmallPprof(), ProcessFilter({"77"}))->sites.size(), 2);
  EXPECT_EQ(ReadBytes(SmallPprof(), ProcessFilter({"78"}))->sites.size(), 0);
}

TEST(Pprof, AnnotationAddsFramesAndLabelsAndKeepsTheRest) {
  const std::string bytes = Annotated(SmallPprof());
  EXPECT_TRUE(bytes.ends_with(kUnknownField));
  PprofFile file = PprofFile::Parse(bytes).value();
  const pprof::Profile& profile = file.message();

  std::vector<std::string> labels;
  for (const pprof::Label& label : profile.sample(0).label()) {
    labels.push_back(
        fmt::format("{}={}/{}", file.String(label.key()), file.String(label.str()), label.num()));
  }
  EXPECT_THAT(labels,
              testing::ElementsAre("pid=/77", "data_type=struct node/0", "data_member=key/0"));
  ASSERT_EQ(profile.function_size(), 2);
  EXPECT_EQ(profile.location(0).line(0).function_id(), 2);
  EXPECT_EQ(profile.location(0).line(0).line(), 12);
  EXPECT_EQ(file.String(profile.function(1).name()), "walk()");
  EXPECT_EQ(file.String(profile.function(1).system_name()), "_Z4walkv");
  EXPECT_EQ(profile.location(1).line_size(), 1);
  EXPECT_TRUE(profile.mapping(0).has_functions());
}

TEST(Pprof, AnnotatingAgainChangesNothingAndGzipStaysGzip) {
  const std::string once = Annotated(SmallPprof());
  EXPECT_EQ(Annotated(once), once);
  EXPECT_EQ(Gunzip(Annotated(Gzip(SmallPprof())), 1 << 20).value(), once);
}

TEST(Pprof, RefusesABombByItsStatedSize) {
  EXPECT_THAT(std::string(Gunzip(Gzip(std::string(4 << 20, 'a')), 1 << 20).status().message()),
              testing::HasSubstr("limit of 1 MiB"));
}

TEST(Pprof, SurvivesDamage) { EXPECT_EQ(UnsoundMutations(SmallPprof()), 0); }

}  // namespace
}  // namespace typesight
