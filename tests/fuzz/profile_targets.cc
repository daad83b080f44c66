#include <zstd.h>

#include "absl/strings/escaping.h"
#include "client/cli/queries/address_list.h"
#include "core/base/typed_text.h"
#include "core/profile/formats/gzip.h"
#include "core/profile/formats/pprof_file.h"
#include "core/profile/formats/read_profile.h"
#include "core/profile/formats/symbol_lists.h"
#include "tests/fuzz/subjects.h"
#include "tests/profile/samples.h"

namespace typesight {
namespace {

// Reports index by these without checking.
void CheckProfile(const absl::StatusOr<Profile>& profile) {
  if (!profile.ok()) return Require(!profile.status().message().empty());
  const auto check = [&](const Site& site) {
    Require(site.module < profile->modules.size() && site.event < profile->events.size());
  };
  for (const auto& [site, cost] : profile->sites) check(site);
  for (const auto& [touch, count] : profile->touches) check(touch.site);
}

// From memory and from a file, which must agree, and once more for one process.
void FuzzProfile(Bytes input) {
  const std::string text(AsText(input));
  const absl::StatusOr<Profile> profile = ReadProfile(Input(text), ProcessFilter());
  CheckProfile(profile);
  if (!profile.ok()) return;
  FuzzBench().Write("profile", text);
  const absl::StatusOr<Profile> stored = ReadProfile(FuzzBench() / "profile", ProcessFilter());
  Require(stored.ok() && stored->samples == profile->samples);
  CheckProfile(ReadProfile(Input(text), ProcessFilter({"7", "app"}, /*tells_apart=*/true)));
}

PerfWriter SmallRecording() {
  PerfWriter writer;
  writer.Map(0, -1, 0xffffffff81000000, 0x1000, 0xffffffff81000000, "[kernel.kallsyms]_text",
             PERF_RECORD_MISC_KERNEL);
  writer.Map(0, -1, 0xffffffffc0000000, 0x1000, 0, "/lib/a.ko.xz", PERF_RECORD_MISC_KERNEL);
  writer.Exec(1, 7, "app");
  writer.Map(2, 7, 0x1000, 0x3000, 0, "/app");
  writer.Map2(3, 7, 0x2000, Words(20, 1, 2), "/lib (deleted)", PERF_RECORD_MISC_MMAP_BUILD_ID);
  writer.Sample(5, 7, 0x1010);
  writer.Fork(4, 7, 8);
  writer.EndRound();
  writer.Sample(6, 8, 0x2010);
  writer.Sample(7, 8, 0xffffffff81000010, PERF_RECORD_MISC_KERNEL);
  writer.ListBuildId("/app", "id");
  return writer;
}

// Made by hand, and by perf where it may record.
Seeds PerfSeeds() {
  Seeds seeds = MakeFiles(R"(
    record() { perf record -q --no-bpf-event -N -e cpu-clock:u -c 500000 "$@" -- ls >&2 || true; }
    record -o made/memory -d -W --sample-cpu --buildid-mmap -g -e page-faults:u
    record -o made/stack --call-graph dwarf,16 -z
    perf record -q -e '{cpu-clock,page-faults}:Su' -o - -- true >made/group || true)");
  PerfWriter writer = SmallRecording();
  seeds.insert(seeds.end(), {writer.File(), writer.Pipe(), Gzip(writer.File())});
  seeds.push_back(
      SpeRecording(SpeLoad(0x1001, 30, "\x43\x09\x42\x08") + SpeLoad(0x1002, 90)).Pipe());

  // At its lowest level zstd stores the records as they are, where mutations can reach them.
  std::string packed(ZSTD_compressBound(writer.records.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), writer.records.data(),
                              writer.records.size(), ZSTD_minCLevel()));
  writer.records = PerfRecord(81, 0, packed);
  seeds.push_back(writer.Pipe());
  return seeds;
}

void FuzzPprof(Bytes input) {
  CheckProfile(ReadProfile(Input(std::string(AsText(input))), ProcessFilter({"7"})));
  v1::AnnotateProfileRequest request;
  request.set_profile(input.data(), input.size());
  v1::AnnotateProfileResponse response;
  if (!Service(SampleCatalog()).AnnotateProfile({}, request, response).ok()) return;
  CheckReply(response);
  const absl::StatusOr<PprofFile> annotated = PprofFile::Parse(response.profile());
  Require(annotated.ok());
  CheckProfile(annotated->Summarize(ProcessFilter()));
}

std::string PprofOf(std::string_view id, const char* path, uint64_t start, uint64_t offset) {
  pprof::Profile profile;
  for (const char* text : {"", "samples", "cycles:pp", path, "pid", "data_type"}) {
    profile.add_string_table(text);
  }
  profile.add_string_table(absl::BytesToHexString(std::string(id)));
  pprof::Mapping& mapping = *profile.add_mapping();
  mapping.set_id(1);
  mapping.set_memory_start(start);
  mapping.set_memory_limit(start + 0x1000);
  mapping.set_file_offset(offset);
  mapping.set_filename(3);
  mapping.set_build_id(6);
  for (const int number : {1, 2}) {
    profile.add_sample_type()->set_type(number);
    profile.add_function()->set_id(number);
    pprof::Location& location = *profile.add_location();
    location.set_id(number);
    location.set_mapping_id(1);
    location.set_address(start + 0x40 * number);
    pprof::Sample& sample = *profile.add_sample();
    sample.add_location_id(number);
    sample.mutable_value()->Resize(2, 10);
    sample.add_label()->set_key(3 + number);
    sample.mutable_label(0)->set_num(7);
  }
  return profile.SerializeAsString();
}

Seeds PprofSeeds() {
  const std::string library = PprofOf(kLibraryId, "/app", 0x5000, 0x1000);
  return {library, Gzip(library), PprofOf(kModuleId, "/a.ko", 0xffffffffc0000000, 0),
          PprofOf(kLibraryId, "[kernel.kallsyms]_text", 0xffffffff81000000, 0xffffffff81000000)};
}

// The lists that `resolve` reads, and the CSV and JSON Lines that `report` does.
void FuzzAddresses(Bytes input) {
  const std::string_view text = AsText(input);
  uint64_t lines = 0;
  for (const AddressEntry& entry : ParseAddressLines(text, lines)) {
    Require(!entry.text.empty() && entry.line <= lines);
    Require((entry.problem != nullptr) == (!entry.number && entry.symbol.empty()));
  }
  ParseBuildId(text);
  CheckProfile(ReadProfile(Input(std::string(text)), ProcessFilter()));
}

Seeds AddressSeeds() {
  return {
      "\xef\xbb\xbf# a list\r\n0x11b5\r\nFFFFFFFF81000010\nadd\nwalk+0x1c\n\"main\"\n<f+4>\n",
      "[ 12.5] RIP: 0010:schedule+0x1c/0x90 [module]\n=> 0x11b5 <+4>: mov\n11b0 <walk>:\n",
      "A title\nBuild ID;address;weight;note\nab12;0x10;1e+05;\"two\n\"\"lines\"\"\"\n",
      "ab12 10 3\n0xAB-12\t11\n",
      "build_id,ip,pid,count,samples\nab12,10,7,1,2\n",
      R"({"buildId": "ab12", "address": 16, "weight": 12.0, "stack": [{"a": null}]})",
  };
}

Seeds CallgrindSeeds() { return {kSmallCallgrind}; }
Seeds GperftoolsSeeds() { return {SmallGperftools()}; }

void FuzzSymbols(Bytes input) {
  constexpr uint64_t kAddresses[] = {0, 0x1004, 0x1004, UINT64_MAX};
  Input map{std::string(AsText(input))};
  if (const auto places = FindInPerfMap(map, kAddresses); places.ok()) {
    Require(places->size() == std::size(kAddresses));
  }
  Input list{std::string(AsText(input))};
  const absl::StatusOr<Kallsyms> kallsyms = Kallsyms::Read(list);
  if (!kallsyms.ok()) return;
  kallsyms->Find({.base = Module::Base::kSymbol, .anchor = "_text"}, 4);
  kallsyms->Find({.path = "a.ko", .base = Module::Base::kModuleBase, .load_address = 0x2000}, 4);
}

Seeds SymbolSeeds() {
  return {"1000 10 first\n0x1004 0x4 a second\r\n", "1000 T _text\n1002 d data\n2000 t f\t[a]\n"};
}

}  // namespace

const FuzzTarget kPerfTarget = {"perf", FuzzProfile, PerfSeeds};
const FuzzTarget kPprofTarget = {"pprof", FuzzPprof, PprofSeeds};
const FuzzTarget kCallgrindTarget = {"callgrind", FuzzProfile, CallgrindSeeds};
const FuzzTarget kGperftoolsTarget = {"gperftools", FuzzProfile, GperftoolsSeeds};
const FuzzTarget kSymbolsTarget = {"symbols", FuzzSymbols, SymbolSeeds};
const FuzzTarget kAddressesTarget = {"addresses", FuzzAddresses, AddressSeeds};

}  // namespace typesight
