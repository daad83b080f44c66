#include "core/profile/formats/gperftools.h"

#include <sys/sysmacros.h>

#include <array>
#include <map>

#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/profile/formats/mapped_files.h"

namespace typesight {
namespace {

using namespace std::string_view_literals;

// The header starts with 0, the number of words that follow, and the version 0.
constexpr auto kGperftoolsMagic = "\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv;
constexpr auto kGperftoolsMagic32 = "\0\0\0\0\3\0\0\0\0\0\0\0"sv;
constexpr uint64_t kDeepestStack = 1 << 16;  // gperftools keeps 254 frames.

// By the leaf and its callers. They are in order, so that stacks are numbered the same every time.
using CountsByStack = std::map<std::pair<uint64_t, RawCallers>, uint64_t>;

template <size_t kCount>
absl::StatusOr<std::array<uint64_t, kCount>> ReadWords(Input& input) {
  std::array<uint64_t, kCount> words;
  const std::string_view bytes = input.Peek(sizeof(words));
  RETURN_IF_ERROR(input.status());
  if (bytes.size() < sizeof(words)) {
    return absl::InvalidArgumentError(
        "it is cut short before its list of mappings.\n  try: let the program exit normally, or "
        "call ProfilerStop");
  }
  bytes.copy(reinterpret_cast<char*>(words.data()), sizeof(words));
  input.Skip(sizeof(words));
  return words;
}

// Up to the trailer, which is a stack with the count 0.
absl::StatusOr<CountsByStack> ReadStacks(Input& input, size_t callers_kept) {
  CountsByStack counts;
  while (true) {
    ASSIGN_OR_RETURN(const auto words, ReadWords<3>(input));
    const auto [count, depth, leaf] = words;
    if (depth == 0 || depth > kDeepestStack) {
      return absl::InvalidArgumentError("a call stack in it is damaged");
    }
    if (count == 0 && depth == 1 && leaf == 0) return counts;
    RawCallers callers(std::min<uint64_t>(depth - 1, callers_kept));
    for (uint64_t& caller : callers) {
      ASSIGN_OR_RETURN(const auto word, ReadWords<1>(input));
      caller = word.front();
    }
    input.Skip((depth - 1 - callers.size()) * sizeof(uint64_t));
    uint64_t& sum = counts[{leaf, callers}];
    sum = SaturatingAdd(sum, count);
  }
}

// "START-LIMIT PERMISSIONS OFFSET MAJOR:MINOR INODE PATH", if it is executable.
std::optional<RecordedMapping> ParseCodeMapping(std::string_view line) {
  const auto hex_pair = [](std::string_view word, char separator) {
    const size_t at = std::min(word.find(separator), word.size());
    return std::pair(ParseHex(word.substr(0, at)),
                     ParseHex(word.substr(std::min(at + 1, word.size()))));
  };
  const auto [start, limit] = hex_pair(TakeWord(line), '-');
  const bool is_code = TakeWord(line).find('x') != std::string_view::npos;
  const std::optional<uint64_t> offset = ParseHex(TakeWord(line));
  const auto [major, minor] = hex_pair(TakeWord(line), ':');
  const std::optional<uint64_t> inode = ParseDecimal(TakeWord(line));
  if (!start || !limit || !is_code || !offset || !major || !minor || !inode) return std::nullopt;
  const std::string_view path = Trim(line).substr(0, kLongestPath);
  return RecordedMapping{.range = {*start, *limit},
                         .file_offset = *offset,
                         .path = path.empty() ? "//anon" : path,
                         .inode = {makedev(*major, *minor), *inode}};
}

absl::StatusOr<AddressSpace> ReadMaps(Input& input, Profile& profile) {
  AddressSpace memory;
  MappedFiles files(profile.modules);
  std::string build;  // A line "build=PATH" gives what "$build" stands for in later ones.
  RETURN_IF_ERROR(ForEachLine(input, [&](std::string_view line) {
    line = Trim(line);
    if (line.starts_with("build=")) build = line.substr("build="sv.size(), kLongestPath);
    std::optional<RecordedMapping> mapping = ParseCodeMapping(line);
    if (!mapping) return absl::OkStatus();
    std::string path(mapping->path);
    if (path.starts_with("$build")) path.replace(0, "$build"sv.size(), build);
    mapping->path = path;
    memory.Map(files.Add(*mapping));
    return absl::OkStatus();
  }));
  return memory;
}

}  // namespace

bool IsGperftools(std::string_view start) {
  return start.starts_with(kGperftoolsMagic) || start.starts_with(kGperftoolsMagic32);
}

absl::StatusOr<Profile> ReadGperftools(Input& input, const ProcessFilter& filter,
                                       const StackOptions& stacks) {
  if (input.Peek(kGperftoolsMagic32.size()).starts_with(kGperftoolsMagic32)) {
    return absl::UnimplementedError("it is of a 32-bit program, which typesight does not analyse");
  }
  if (!filter.keeps_all()) {
    return absl::InvalidArgumentError("gperftools names no process, so --process cannot pick any");
  }
  ASSIGN_OR_RETURN(const auto header, ReadWords<5>(input));
  const uint64_t period = SaturatingMultiply(std::max<uint64_t>(1, header[3]), 1000);
  ASSIGN_OR_RETURN(const CountsByStack counts,
                   ReadStacks(input, stacks.keeps_stacks ? kCallersKept : 0));

  // These are the names and units that pprof gives them, so that converted profiles merge.
  Profile profile{.events = {{.name = "samples", .is_default = false}, {.name = "cpu"}}};
  ASSIGN_OR_RETURN(const AddressSpace memory, ReadMaps(input, profile));
  for (const auto& [stack, count] : counts) {
    const auto& [address, callers] = stack;
    Site site;
    if (const Region* region = memory.Find(address)) {
      site = {.address = address - region->bias,
              .module = region->module,
              .stack = profile.stacks.Intern(memory.Place(callers, profile))};
    }
    profile.sites[site] += {.samples = count, .weight = count};
    site.event = 1;
    profile.sites[site] += {.samples = count, .weight = SaturatingMultiply(count, period)};
    profile.samples = SaturatingAdd(profile.samples, count);
  }
  return profile;
}

}  // namespace typesight
