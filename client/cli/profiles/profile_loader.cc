#include "client/cli/profiles/profile_loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/cli/profiles/event_choice.h"
#include "client/cli/profiles/function_names.h"
#include "client/cli/profiles/gaps.h"
#include "client/cli/session/terminal.h"
#include "core/base/status_macros.h"
#include "core/profile/formats/read_profile.h"

namespace typesight {
namespace {

// Samples are at the starts of instructions. In the wrong x86-64 program, most would not be.
bool MissInstructions(std::span<const Use> uses) {
  const auto inside = std::ranges::count(uses, v1::OUTCOME_NOT_INSTRUCTION,
                                         [](const Use& use) { return use.answer->outcome(); });
  return inside > 1 && std::cmp_greater(4 * inside, uses.size());
}

size_t PartNamed(const std::string& name, std::vector<EventUses>& parts) {
  const size_t part = std::ranges::find(parts, name, &EventUses::name) - parts.begin();
  if (part == parts.size()) parts.push_back({name});
  return part;
}

// "perf.data (db7, Linux 6.1.0)"
std::string NameOf(const Recording& recording) {
  const auto& [host, release] = recording.profile.host;
  const std::string name = recording.path == "-" ? "standard input" : recording.path.string();
  return host.empty() || release.empty() ? name
                                         : fmt::format("{} ({}, Linux {})", name, host, release);
}

// Unwinding a copy of the stack takes the binaries, which only the end of a recording names. So
// such a recording is read twice.
absl::Status Unwind(const std::string& path, const ProcessFilter& filter, RecordedCallers& callers,
                    Profile& profile) {
  if (std::error_code ignored; path == "-" || std::filesystem::is_other(path, ignored)) {
    Warn("the stacks of --call-graph dwarf are left out of a pipe.\n  try: a file");
    return absl::OkStatus();
  }
  const auto find_unwinding = [&](uint32_t module, uint64_t address) -> const Unwinding& {
    return callers.UnwindingAt(module < profile.modules.size() ? module : Profile::kNoModule,
                               address);
  };
  ASSIGN_OR_RETURN(Profile unwound, ReadProfile(path, filter, {true, find_unwinding}));
  if (unwound.modules.size() != profile.modules.size() || unwound.samples != profile.samples) {
    return absl::UnavailableError(path + " changed while it was read");
  }
  profile = std::move(unwound);
  return absl::OkStatus();
}

// The order of a hash table differs from run to run.
void SortSites(std::vector<SiteCost>& sites) {
  std::ranges::sort(sites, [](const SiteCost& a, const SiteCost& b) { return a.site < b.site; });
}

}  // namespace

// The profiles that are loaded together.
struct ProfileLoader::Merge {
  BinaryFinder finder;
  ResolvedProfile result;
  GapList gaps;
};

struct ProfileLoader::File {
  Merge& merge;
  const Recording& recording;
  const StringTableBuilder& names;
  FunctionNames function_names;
  RecordedCallers& callers;
  std::vector<std::optional<size_t>> parts;  // For each event, unless it is not selected.
  absl::flat_hash_map<Site, const v1::Answer*> answers;

  const Profile& profile() const { return recording.profile; }
  EventUses& PartOf(const Site& site) { return merge.result.events[*parts[site.event]]; }
};

ProfileLoader::ProfileLoader(Session& session, const ProfileOptions& options, Details details)
    : session_(session),
      options_(options),
      details_(details),
      resolver_(session, options, details) {
  unknown_binary_.set_outcome(v1::OUTCOME_UNKNOWN_BINARY);
  idle_.set_outcome(v1::OUTCOME_IDLE);
  other_load_.set_outcome(v1::OUTCOME_NO_VARIABLE);
  other_store_ = other_load_;
  other_load_.set_access(v1::ACCESS_LOAD);
  other_store_.set_access(v1::ACCESS_STORE);
}

absl::StatusOr<ResolvedProfile> ProfileLoader::Load(const std::vector<std::string>& paths) {
  ASSIGN_OR_RETURN(BinaryFinder finder, BinaryFinder::For(session_, options_));
  Merge merge{std::move(finder)};
  for (const std::string& path : paths) {
    // callgrind leaves an empty file beside those of the threads.
    if (std::error_code error; paths.size() > 1 && std::filesystem::is_regular_file(path, error) &&
                               std::filesystem::is_empty(path, error)) {
      Warn(path + " is empty, and is left out.");
      continue;
    }
    RETURN_IF_ERROR(AddFile(path, merge));
  }
  merge.finder.WarnOfUnusedFiles();

  ResolvedProfile& result = merge.result;
  for (const EventUses& event : result.events) {
    RETURN_IF_ERROR(event.total.CheckFits());
    result.selected = SaturatingAdd(result.selected, event.total.samples);
  }
  result.gaps = merge.gaps.Finish(result);
  std::erase_if(result.events, [](const EventUses& event) { return event.uses.empty(); });
  return std::move(result);
}

absl::Status ProfileLoader::AddFile(const std::string& path, Merge& merge) {
  const ProcessFilter filter(options_.processes, options_.view.SortsBy(SortKey::kProcess));
  ASSIGN_OR_RETURN(Profile profile, ReadProfile(path, filter, {.keeps_stacks = details_.stacks}));
  for (const std::string& warning : profile.warnings) Warn(warning);
  merge.result.samples = SaturatingAdd(merge.result.samples, profile.samples);
  merge.result.lost = SaturatingAdd(merge.result.lost, profile.lost);

  const Recording recording(path, profile);
  merge.result.recordings.push_back(NameOf(recording));
  RecordedCallers callers(session_.client(), recording, merge.finder, frames_of_callers_);
  if (profile.has_stack_copies) RETURN_IF_ERROR(Unwind(path, filter, callers, profile));
  RETURN_IF_ERROR(callers.Symbolize());
  merge.result.has_unwound_stacks |= !profile.may_lack_frames && profile.stacks.size() > 1;
  File file{merge, recording, recorded_names_.emplace_back(std::move(profile.names)),
            FunctionNames(recording, merge.finder, listed_names_), callers};
  ASSIGN_OR_RETURN(const auto names, SelectEvents(profile.events, options_.events));
  for (const std::optional<std::string>& name : names) {
    file.parts.push_back(name ? std::optional(PartNamed(*name, merge.result.events))
                              : std::nullopt);
  }

  std::map<uint32_t, std::vector<SiteCost>> by_module;
  for (const auto& [site, cost] : profile.sites) {
    if (file.parts[site.event]) by_module[site.module].push_back({site, cost});
  }
  for (auto& [number, sites] : by_module) {
    const Module& module = profile.modules[number];
    const auto names_it = [&](const std::string& word) { return module.GoesBy(word); };
    if (!options_.binaries.empty() && std::ranges::none_of(options_.binaries, names_it)) continue;
    RETURN_IF_ERROR(AddModule(file, number, std::move(sites)));
  }

  const uint64_t first_space = uint64_t{files_++} << 32;
  for (const auto& [touch, count] : profile.touches) {
    const auto answer = file.answers.find(touch.site);
    if (answer == file.answers.end()) continue;
    const bool is_kernel = touch.data_address >> 63 != 0;
    file.PartOf(touch.site)
        .data_uses.push_back({answer->second, first_space + (is_kernel ? UINT32_MAX : touch.pid),
                              touch.data_address, touch.tid, touch.cpu, count});
  }
  return absl::OkStatus();
}

absl::Status ProfileLoader::AddModule(File& file, uint32_t number, std::vector<SiteCost> sites) {
  const Module& module = file.profile().modules[number];
  SortSites(sites);
  // Touches refer to sites as they were recorded.
  const std::vector<SiteCost> recorded =
      file.profile().touches.empty() ? std::vector<SiteCost>() : sites;
  absl::StatusOr<Target> target = file.callers.TargetOf(number);
  RETURN_IF_ERROR(DecideSkid(file, target, sites));
  std::vector<Use> uses;
  if (target.ok() && target->is_ready()) {
    absl::StatusOr<std::vector<Use>> resolved = Resolve(file, module, *target, sites);
    if (resolved.ok()) {
      uses = *std::move(resolved);
    } else {
      target = resolved.status();
    }
  }
  if (!target.ok() && !IsGap(target.status())) return target.status();
  uses.resize(sites.size(), {&unknown_binary_});

  const std::string& binary = binary_names_.emplace_back(module.Name());
  std::map<std::pair<v1::Outcome, size_t>, Cost> unanswered;  // By part too.
  for (size_t n = 0; n < sites.size(); ++n) {
    const auto& [site, cost] = sites[n];
    Use& use = uses[n];
    use.answer = AnswerFor(site, file.profile().events[site.event], use.answer);
    if (use.answer == &unknown_binary_)
      file.callers.Describe(site.stack, /*lacks_caller=*/false, use);
    use.cost = cost;
    use.binary = binary;
    use.process = file.names[site.process];
    if (site.function != StringId::kEmpty &&
        (use.function.empty() || file.profile().has_only_paths)) {
      use.function = file.names[site.function];
    }
    if (use.answer->outcome() != v1::OUTCOME_OK) {
      unanswered[{use.answer->outcome(), *file.parts[site.event]}] += cost;
    } else if (!recorded.empty() && HasType(*use.answer) && !HasOnlyType(*use.answer)) {
      file.answers[recorded[n].site.WithoutStack()] = use.answer;
    }
  }
  if (options_.view.SortsByCode()) file.function_names.FillIn(module, sites, uses);
  for (size_t n = 0; n < sites.size(); ++n) {
    AddUse(uses[n], *file.parts[sites[n].site.event], file.PartOf(sites[n].site));
  }
  for (const auto& [key, cost] : unanswered) {
    const auto gap = GapFor(key.first, module, file.profile().host, target, session_);
    if (gap) file.merge.gaps.Add(*gap, key.second, cost);
  }
  return absl::OkStatus();
}

// Leaves the last word in each site's `is_exact`.
absl::Status ProfileLoader::DecideSkid(File& file, const absl::StatusOr<Target>& target,
                                       std::span<SiteCost> sites) const {
  const std::vector<Event>& events = file.profile().events;
  v1::Cpu cpu = v1::CPU_UNSPECIFIED;
  const bool depends_on_cpu =
      std::ranges::count(events, Precision::kExactOnX86, &Event::precision) != 0;
  if (depends_on_cpu && target.ok() && target->is_ready()) {
    ASSIGN_OR_RETURN(cpu, resolver_.CpuOf(*target));
  }
  for (auto& [site, cost] : sites) {
    const Event& event = events[site.event];
    site.is_exact = options_.IsExact(site.is_exact || IsExact(event.precision, cpu));
    EventUses& part = file.PartOf(site);
    const bool is_open = event.precision == Precision::kExactOnX86 && cpu == v1::CPU_UNSPECIFIED;
    part.is_approximate |= !site.is_exact && !is_open;
    if (event.is_precision_assumed && options_.skid == Skid::kAsRecorded) {
      part.assumed = std::max(part.assumed, event.precision);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Use>> ProfileLoader::Resolve(File& file, const Module& module,
                                                        const Target& target,
                                                        std::span<const SiteCost> sites) {
  ASSIGN_OR_RETURN(std::vector<Use> uses, resolver_.Resolve(target, module, sites, file.callers));
  if (module.id.empty() && !options_.trust_paths && MissInstructions(uses)) {
    return absl::NotFoundError(
        "the file is not the one that ran: the samples are not at its instructions");
  }
  return uses;
}

const v1::Answer* ProfileLoader::AnswerFor(const Site& site, const Event& event,
                                           const v1::Answer* answer) const {
  // The idle task also serves interrupts, and what those touch keeps its type.
  if (site.is_idle && !HasType(*answer)) return &idle_;
  // `call *8(%rax)` reads a member and writes the stack, and its answer is about the member.
  if (event.access == v1::ACCESS_LOAD && answer->access() == v1::ACCESS_STORE) return &other_load_;
  if (event.access == v1::ACCESS_STORE && answer->access() == v1::ACCESS_LOAD) return &other_store_;
  return answer;
}

void ProfileLoader::AddUse(Use use, size_t part, EventUses& event) {
  event.total += use.cost;
  if (!WideAccess::IsWide(*use.answer)) return event.uses.push_back(use);
  WideAccess& wide = wide_.try_emplace({use.answer, part}, *use.answer).first->second;
  const std::vector<Cost> shares = wide.Share(use.cost);
  for (size_t n = 0; n < shares.size(); ++n) {
    use.answer = &wide.parts()[n];
    use.cost = shares[n];
    if (!use.cost.empty()) event.uses.push_back(use);
  }
}

void WarnOfGaps(const ResolvedProfile& profile) {
  for (const EventUses& event : profile.events) {
    const std::string assumption = DescribeAssumption(event.assumed);
    if (!assumption.empty()) Warn(Printable(event.name) + ": " + assumption);
  }
  std::string text = GapsText(profile, Painter());
  if (text.empty()) return;
  text.pop_back();
  Warn(text);
}

}  // namespace typesight
