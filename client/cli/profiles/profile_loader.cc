#include "client/cli/profiles/profile_loader.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

#include "absl/strings/str_split.h"
#include "client/cli/session/terminal.h"
#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "core/profile/formats/read_profile.h"

namespace typesight {
namespace {

// "cycles" names "cycles:u" and "cpu_core/cycles/" too.
bool NamesEvent(const std::string& wanted, const std::string& event) {
  const std::vector<std::string> words = absl::StrSplit(event, absl::ByAnyChar("/:,"));
  return wanted == event || std::ranges::count(words, wanted) != 0;
}

// For each event, the name of the part of the report that it goes to, or none.
absl::StatusOr<std::vector<std::optional<std::string>>> SelectEvents(
    const std::vector<Event>& events, const std::vector<std::string>& wanted) {
  std::vector<std::optional<std::string>> parts;
  std::vector<std::string> names;
  for (const Event& event : events) {
    names.push_back(event.name);
    std::optional<std::string>& part = parts.emplace_back();
    if (std::ranges::any_of(wanted,
                            [&](const std::string& one) { return NamesEvent(one, event.name); })) {
      part = fmt::format("{}", fmt::join(wanted, " + "));
    } else if (wanted.empty() && event.is_default) {
      // `perf mem record` needs two events for what is one question.
      const bool is_memory =
          NamesEvent("mem-loads", event.name) || NamesEvent("mem-stores", event.name);
      part = is_memory ? "mem-loads + mem-stores" : event.name;
    }
  }
  if (wanted.empty() ||
      std::ranges::any_of(parts, [](const auto& part) { return part.has_value(); })) {
    return parts;
  }
  return absl::NotFoundError(
      fmt::format("there is no event named {}.\n  try: --event with one of {}",
                  fmt::join(wanted, " or "), fmt::join(names, ", ")));
}

std::string BinaryName(const Module& module) {
  return module.path.empty() ? module.id.Hex() : module.path.substr(module.path.rfind('/') + 1);
}

bool IsWantedBinary(const std::vector<std::string>& wanted, const Module& module) {
  return wanted.empty() || std::ranges::any_of(wanted, [&](const std::string& one) {
           return one == module.path || one == BinaryName(module) || ParseBuildId(one) == module.id;
         });
}

// Without a build-id, only a file that is the recorded one and is older than the profile will do.
bool IsStillThere(const Module& module, const std::string& profile_path) {
  struct stat binary{};
  struct stat profile{};
  if (stat(module.path.c_str(), &binary) != 0 || binary.st_ino != module.inode) return false;
  if (stat(profile_path == "-" ? "/dev/stdin" : profile_path.c_str(), &profile) != 0) return false;
  return !S_ISREG(profile.st_mode) ||
         std::pair(binary.st_mtim.tv_sec, binary.st_mtim.tv_nsec) <=
             std::pair(profile.st_mtim.tv_sec, profile.st_mtim.tv_nsec);
}

// An error about one binary, which the report can do without, and not about the daemon.
bool IsGap(const absl::Status& status) {
  return absl::IsNotFound(status) || absl::IsInvalidArgument(status);
}

absl::StatusOr<Target> FindModule(Session& session, const Module& module, bool trusts_path) {
  if (!module.doubt.empty()) return absl::NotFoundError(module.doubt);
  if (module.id.empty() && !trusts_path) {
    return absl::NotFoundError("no build-id: use perf record --buildid-mmap, or --trust-paths");
  }
  ASSIGN_OR_RETURN(Target target, session.FindRecorded(module.id, module.path));
  if (target.is_ready()) return target;
  if (target.status.state() != v1::BINARY_STATE_MISSING) {
    return absl::NotFoundError(target.status.message());
  }
  return absl::NotFoundError(target.is_replaced ? "not found: another build is at its path now"
                                                : "not found");
}

void AddGap(Gap gap, std::vector<Gap>& gaps) {
  const auto same = std::ranges::find_if(gaps, [&](const Gap& other) {
    return other.binary == gap.binary && other.build_id == gap.build_id &&
           other.outcome == gap.outcome;
  });
  if (same != gaps.end()) {
    same->samples += gap.samples;
  } else if (gap.samples != 0) {
    gaps.push_back(std::move(gap));
  }
}

void AddGaps(const Module& module, const absl::Status& trouble, std::span<const Use> uses,
             std::vector<Gap>& gaps) {
  const std::pair<v1::Outcome, std::string> reasons[] = {
      {v1::OUTCOME_UNKNOWN_BINARY, trouble.ok() ? "not found" : std::string(trouble.message())},
      {v1::OUTCOME_NO_DEBUG_INFO, "no debug information"},
      {v1::OUTCOME_NO_CODE, "only its debug file was found"}};
  for (const auto& [outcome, reason] : reasons) {
    Gap gap{module.path.empty() ? "(no path)" : module.path, module.id.Hex(), outcome, reason};
    for (const Use& use : uses) {
      gap.samples += use.answer->outcome() == outcome ? use.cost.samples : 0;
    }
    AddGap(std::move(gap), gaps);
  }
}

bool WeightsOverflow(const EventUses& event) {
  uint64_t total = 0;
  return std::ranges::any_of(event.uses, [&](const Use& use) {
    return __builtin_add_overflow(total, use.cost.weight, &total);
  });
}

EventUses& PartNamed(const std::string& name, ResolvedProfile& result) {
  const auto found = std::ranges::find(result.events, name, &EventUses::name);
  return found != result.events.end() ? *found : result.events.emplace_back(EventUses{name});
}

}  // namespace

struct ProfileLoader::File {
  std::string path;
  Profile profile;
  std::vector<EventUses*> parts;  // For each event. Null if it is not selected.
  absl::flat_hash_map<Site, const v1::Answer*> answers;
};

ProfileLoader::ProfileLoader(Session& session, const ProfileOptions& options, bool with_frames)
    : session_(session), options_(options), with_frames_(with_frames) {
  unknown_binary_.set_outcome(v1::OUTCOME_UNKNOWN_BINARY);
}

absl::StatusOr<ResolvedProfile> ProfileLoader::Load(const std::vector<std::string>& paths) {
  ResolvedProfile result{.way_out = session_.WayToSupply()};
  for (const std::string& path : paths) RETURN_IF_ERROR(AddFile(path, result));
  if (std::ranges::any_of(result.events, WeightsOverflow)) {
    return absl::InvalidArgumentError("the weights add up to 2^64 or more: scale them down");
  }
  std::erase_if(result.events, [](const EventUses& event) { return event.uses.empty(); });
  std::ranges::stable_sort(result.gaps, std::greater(), &Gap::samples);
  return result;
}

absl::Status ProfileLoader::AddFile(const std::string& path, ResolvedProfile& result) {
  File file{.path = path};
  ASSIGN_OR_RETURN(file.profile, ReadProfile(path, ProcessFilter(options_.processes)));
  const Profile& profile = file.profile;
  for (const std::string& warning : profile.warnings) Warn(warning);
  result.samples += profile.samples;
  result.lost += profile.lost;

  ASSIGN_OR_RETURN(const auto names, SelectEvents(profile.events, options_.events));
  result.events.reserve(result.events.size() + names.size());  // `parts` points into it.
  for (const std::optional<std::string>& name : names) {
    file.parts.push_back(name ? &PartNamed(*name, result) : nullptr);
  }

  std::map<uint32_t, std::vector<SiteCost>> by_module;
  for (const auto& [site, cost] : profile.sites) {
    if (file.parts[site.event] != nullptr) by_module[site.module].push_back({site, cost});
  }
  for (auto& [module, sites] : by_module) {
    if (!IsWantedBinary(options_.binaries, profile.modules[module])) continue;
    RETURN_IF_ERROR(AddModule(file, profile.modules[module], std::move(sites), result));
  }

  const uint64_t first_space = uint64_t{files_++} << 32;
  for (const auto& [touch, count] : profile.touches) {
    const auto answer = file.answers.find(touch.site);
    if (answer == file.answers.end()) continue;
    const bool is_kernel = touch.data_address >> 63 != 0;
    file.parts[touch.site.event]->data_uses.push_back(
        {answer->second, first_space + (is_kernel ? UINT32_MAX : touch.pid), touch.data_address,
         touch.tid, touch.cpu, count});
  }
  return absl::OkStatus();
}

absl::Status ProfileLoader::AddModule(File& file, const Module& module, std::vector<SiteCost> sites,
                                      ResolvedProfile& result) {
  std::ranges::sort(sites, {}, [](const SiteCost& one) {
    return std::tuple(one.site.is_exact, one.site.address, one.site.event);
  });
  const bool is_file = module.base != Module::Base::kNone;
  const bool trusts_path = options_.trust_paths || IsStillThere(module, file.path);
  const absl::StatusOr<Target> target =
      is_file ? FindModule(session_, module, trusts_path) : absl::NotFoundError("");
  absl::StatusOr<std::vector<Use>> resolved =
      target.ok() ? ResolveSites(*target, module, sites) : target.status();
  absl::Status trouble = resolved.status();
  if (!trouble.ok() && !IsGap(trouble)) return trouble;

  std::vector<Use> uses =
      resolved.ok() ? *std::move(resolved) : std::vector<Use>(sites.size(), {&unknown_binary_});
  const std::string& binary = binary_names_.emplace_back(BinaryName(module));
  for (size_t n = 0; n < sites.size(); ++n) {
    const auto& [site, cost] = sites[n];
    uses[n].cost = cost;
    uses[n].binary = binary;
    EventUses& part = *file.parts[site.event];
    part.uses.push_back(uses[n]);
    part.is_approximate |= !options_.IsExact(site.is_exact);
    result.selected += cost.samples;
    if (!file.profile.touches.empty() && HasType(*uses[n].answer)) {
      file.answers[site] = uses[n].answer;
    }
  }
  if (is_file) AddGaps(module, trouble, uses, result.gaps);
  return absl::OkStatus();
}

// The sites that skidded come first.
absl::StatusOr<std::vector<Use>> ProfileLoader::ResolveSites(const Target& target,
                                                             const Module& module,
                                                             std::span<const SiteCost> sites) {
  std::vector<Use> uses;
  uses.reserve(sites.size());
  for (const bool is_exact : {false, true}) {
    auto group = target.NewRequest<v1::AddressGroup>();
    *group.mutable_form() = module.Form(options_.IsExact(is_exact));
    for (const SiteCost& one : sites) {
      if (one.site.is_exact == is_exact) group.add_addresses(one.site.address);
    }
    if (group.addresses().empty()) continue;
    ASSIGN_OR_RETURN(resolutions_.emplace_back(), session_.client().Resolve(group, with_frames_));
    Resolution& resolution = resolutions_.back();
    if (options_.leaves_out_guesses) std::ranges::for_each(resolution.answers, LeaveOutGuess);
    for (const v1::Answer& answer : resolution.answers) {
      if (HasType(answer)) homes_.try_emplace(KeyOf(answer.type()), target.id);
    }
    const Symbolization& frames = resolution.frames;
    for (int n = 0; n < group.addresses_size(); ++n) {
      Use& use = uses.emplace_back(Use{&resolution[n]});
      if (!with_frames_) continue;
      const std::span<const Symbolization::Frame> chain = frames.FramesOf(frames[n]);
      if (chain.empty()) continue;
      use.function = frames.functions[chain.back().function].name();
      use.file = frames.files[chain.front().file];
      use.line = chain.front().line;
    }
    if (with_frames_ && std::ranges::count(options_.view.sort, SortKey::kSymbolOffset) != 0) {
      RETURN_IF_ERROR(FindOffsets(group, frames, uses));
    }
  }
  return uses;
}

// For the last of `uses`, which are those of the group.
absl::Status ProfileLoader::FindOffsets(const v1::AddressGroup& group, const Symbolization& frames,
                                        std::vector<Use>& uses) const {
  v1::FindSymbolsRequest request;
  request.set_build_id(group.build_id());
  *request.mutable_form() = group.form();
  for (const Symbolization::Function& function : frames.functions) request.add_names(function.raw);
  ASSIGN_OR_RETURN(const auto reply, session_.client().Ask<v1::FindSymbolsResponse>(request));
  if (reply.symbols_size() != request.names_size()) {
    return absl::InternalError("the reply does not match the request");
  }

  const std::span<Use> its_uses = std::span(uses).last(group.addresses_size());
  for (size_t n = 0; n < its_uses.size(); ++n) {
    const std::span<const Symbolization::Frame> chain = frames.FramesOf(frames[n]);
    if (chain.empty()) continue;
    const auto& entries = reply.symbols(chain.back().function).addresses();
    const auto after = std::upper_bound(entries.begin(), entries.end(), group.addresses(n));
    if (after != entries.begin()) {
      its_uses[n].function_offset = group.addresses(n) - *std::prev(after);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::TypeLayout> ProfileLoader::LayoutOf(const v1::TypeSummary& type) const {
  v1::GetTypeRequest request;
  request.set_build_id(homes_.at(KeyOf(type)).bytes());
  request.set_name(type.name());
  const auto reply = session_.client().Ask<v1::GetTypeResponse>(request);
  if (reply.ok()) {
    for (const v1::TypeLayout& layout : reply->layouts()) {
      if (KeyOf(layout.type()) == KeyOf(type)) return layout;
    }
  } else if (!absl::IsNotFound(reply.status())) {
    return reply.status();
  }
  v1::TypeLayout bare;  // A pointer, for one, has no name to be found by.
  *bare.mutable_type() = type;
  return bare;
}

void WarnOfGaps(const ResolvedProfile& profile) {
  std::string text = GapsText(profile, Painter());
  if (text.empty()) return;
  text.pop_back();
  Warn(text);
}

}  // namespace typesight
